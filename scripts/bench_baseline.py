"""The processor time of one pass of a baseline over a run's results.

python scripts/bench_baseline.py [RESULTS] [WILDCARDS]
"""

import sys
import time
from itertools import islice, product

from vkrun.batch.baseline import Baseline, Entry
from vkrun.check.verdict.result import Result, Status
from vkrun.ir.device_info import DeviceInfo

DEVICE = DeviceInfo(0, "A card", "discrete", "its driver", "1.0", "1.3.0")
KINDS = {
    "prefixes": "layer{n}[*",
    "fragments": "*layer{n}[*float16*",
    "sizes that many ids share": "*[C={c},*K={k},*@tiled",
}


def main(results: int = 20_000, wildcards: int = 1_000) -> None:
    ids = (f"layer{n // 10}[C={n % 50},H={n % 7},K={n // 50 % 50},T=float16]@tiled" for n in range(results))
    failures = [Result(each, Status.FAIL) for each in ids]
    for name, form in KINDS.items():
        sizes = enumerate(islice(product(range(wildcards), range(32)), wildcards))
        entries = [Entry(n, form.format(n=n, c=c, k=k), Status.FAIL, "", None) for n, (c, k) in sizes]
        started = time.process_time()
        baseline = Baseline(entries)
        known = sum(baseline.judge(result, DEVICE).status is Status.XFAIL for result in failures)
        print(f"{name}: {time.process_time() - started:.2f} s, with {known:,} of {results:,} known")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
