"""Time `vkrun run` on sweeps of small cases, and watch the memory of its workers. Linux only.

python scripts/bench_batch.py 10000 100000
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

# A round is 1,000 cases. Every case has its own data, and runs on two sets of it.
HEAD = """
defaults: {sweep: {H: [3, 4, 5, 6, 7], W: [3, 4, 5, 6, 7], C: [1, 2, 3, 4, 5], N: [1, 2]}}
cases:"""
ROUND = """
  - {name: add-ROUND, op: add, inputs: {a: {shape: [$N, $H, $W, $C]}, b: {shape: [$N, $H, $W, $C]}}}
  - {name: bias-ROUND, op: add, inputs: {a: {shape: [$N, $H, $W, $C]}, b: {shape: [$C]}}}
  - {name: pool-ROUND, op: max_pool, inputs: {x: {shape: [$N, $H, $W, $C]}}, attrs: {window: 2}}
  - {name: conv-ROUND, op: conv, inputs: {x: {shape: [$N, $H, $W, $C]}, w: {shape: [4, 3, 3, $C]}}}"""


def workers_megabytes(parent: int) -> float:
    """The resident memory of the largest child."""
    pages = [0]
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            if int(fields[1]) == parent:
                pages.append(int(fields[21]))
    return max(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(count: int, jobs: int, folder: Path) -> None:
    cases, report = folder / "cases.yaml", folder / "report.json"
    cases.write_text(HEAD + "".join(ROUND.replace("ROUND", str(n)) for n in range(max(1, count // 1000))))
    command = [sys.executable, "-m", "vkrun", "run", str(cases), f"--jobs={jobs}", f"--json={report}"]
    load, before, start = os.getloadavg()[0], os.times(), time.perf_counter()
    memory = []
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            memory.append(workers_megabytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
    seconds, after = time.perf_counter() - start, os.times()
    if process.returncode:
        sys.exit(process.returncode)
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    passed = json.loads(report.read_text())["summary"]["pass"]
    memory = [megabytes for megabytes in memory if megabytes > 0.25 * max(memory)]  # once workers are up
    quarters = [memory[len(memory) * part // 4 : len(memory) * (part + 1) // 4] for part in range(4)]
    print(f"{passed:,} cases: {seconds:.1f} s, {processor:.1f} s of CPU; load before the run {load:.1f}")
    print("largest worker, median MB by quarter:", *(f"{statistics.median(q):.0f}" for q in quarters if q))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[10_000, 100_000], metavar="CASES")
    parser.add_argument("-j", "--jobs", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for count in options.counts:
            measure(count, options.jobs, Path(folder))


if __name__ == "__main__":
    main()
