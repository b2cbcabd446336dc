"""Time layers drawn at random from imported networks beside PyTorch, to find those on which vkrun is slow.

    python scripts/time_layers.py NETWORK.yaml... --layers 100

Each conv runs as it was imported, in float32 and in float16. Its output is spot-checked
against the naive kernel's.
"""

import argparse
import multiprocessing
import random
import statistics
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from time_schedules import MOST_ERROR, Bench, compile_all

from vkrun.bench.peers import pytorch
from vkrun.bench.sampling import sample_in_turns
from vkrun.bench.timer import SAMPLES, Timer
from vkrun.cases.case import Case
from vkrun.cases.load import case_from_document, load_cases
from vkrun.ops.conv.peers.pytorch import ask
from vkrun.planning.plans import make_plan

TYPES = ("float32", "float16")


def draw(paths: list[Path], count: int, seed: int) -> list[Case]:
    distinct = {repr(case.problem): case for case in load_cases(paths) if case.op == "conv"}
    return [
        case_from_document(
            {
                "name": case.id,
                "op": "conv",
                "dtype": dtype,
                "inputs": {name: {"shape": source.spec.shape} for name, source in case.inputs.items()},
                "attrs": case.attrs,
            }
        )
        for case in random.Random(seed).sample(list(distinct.values()), count)
        for dtype in TYPES
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--layers", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--skip", type=int, default=0, help="so many of the drawn layers, to go on with a run"
    )
    options = parser.parse_args()
    cases, timer = draw(options.paths, options.layers, options.seed)[options.skip * len(TYPES) :], Timer(None)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        plan = partial(make_plan, limits=timer.gpu.limits, specialize=True)
        plans = list(pool.map(plan, [case.problem for case in cases]))
    compile_all(timer, plans)
    print(f"PyTorch {pytorch.start(timer.gpu.info)} on {timer.gpu.info.name}")
    pytorch._WARM_SECONDS = 0.03  # the device is never idle for long here
    ratios: dict[str, list[float]] = {dtype: [] for dtype in TYPES}
    for case, each in zip(cases, plans, strict=True):
        x, w = case.inputs["x"].spec, case.inputs["w"].spec
        run, error = Bench(timer, case).load_checked(each)
        if not error < MOST_ERROR:
            raise SystemExit(f"{case.id} is wrong in {x.dtype}: the relative error is {error:.1e}")
        timer.warm(0.05)
        ours = statistics.median(sample_in_turns(timer.stopwatch, [run], SAMPLES, SAMPLES, 0)[0].elapsed)
        theirs = pytorch.time(replace(ask(case.problem), heeds_tf32=False))["torch"]
        ratios[x.dtype].append(theirs / ours)
        print(f"{theirs / ours:.2f}x {ours:.1f} us {each.kernel} {x.dtype} {x.shape} {w.shape} {case.id}")
    for dtype, found in ratios.items():
        deciles = " ".join(f"{ratio:.2f}" for ratio in statistics.quantiles(found, n=10))
        print(f"{dtype}: geometric mean {statistics.geometric_mean(found):.2f}x, least {min(found):.2f}x")
        print(f"  deciles {deciles}; {sum(ratio < 0.5 for ratio in found)} of {len(found)} under 0.5x")


if __name__ == "__main__":
    main()
