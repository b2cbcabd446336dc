"""Time many layers beside PyTorch in one process, and write their microseconds as CSV.

    python scripts/time_layers.py configs/bench --tf32 --out times.csv
    python scripts/time_layers.py NETWORK.yaml... --draw 100

It is quicker than `vkrun bench`. Sampling is the same, but the warm-ups are shorter, because the device
is never idle for long. In place of a verdict, each output is spot-checked against the naive
kernel's.
"""

import argparse
import csv
import math
import multiprocessing
import random
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from time_schedules import MOST_ERROR, Bench, compile_all

from vkrun.bench.sampling import sample_in_turns
from vkrun.bench.timer import SAMPLES, Timer
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.load import case_from_document, load_cases
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.plan import Plan
from vkrun.ir.problem import Problem
from vkrun.ops.plans import make_plan
from vkrun.ops.registry import family_of, signature_of

WARM_SECONDS = 0.05
TORCH_WARM_SECONDS = 0.03
COLUMNS = ("group", "case", "dtype", "math", "kernel", "flops", "bytes", "vkrun", "torch", "torch_tf32")


def plain(case: Case, dtype: str) -> Case:
    """Without the activation that `vkrun import` fuses, on which PyTorch is not timed."""
    return case_from_document(
        {
            "name": case.id,
            "op": "conv",
            "dtype": dtype,
            "inputs": {
                name: {"shape": case.inputs[name].spec.shape} for name in case.inputs if name != "alpha"
            },
            "attrs": {name: value for name, value in case.attrs.items() if name != "activation"},
        }
    )


def draw(cases: list[Case], count: int, seed: int) -> list[Case]:
    """Distinct convs, in the layout that they were imported with, each in float32 and in float16."""
    distinct = {repr(plain(case, "float32").problem): case for case in cases if case.op == "conv"}
    drawn = random.Random(seed).sample(list(distinct.values()), count)
    return [plain(case, dtype) for case in drawn for dtype in ("float32", "float16")]


def time_vkrun(timer: Timer, case: Case, plan: Plan) -> float:
    run, error = Bench(timer, case).load_checked(plan)
    if not error < MOST_ERROR:
        print(f"{case.id} is wrong: the relative error is {error:.1e}", file=sys.stderr)
        return math.nan
    timer.warm(WARM_SECONDS)
    return statistics.median(sample_in_turns(timer.stopwatch, [run], SAMPLES, SAMPLES, 0)[0].elapsed)


class Torch:
    """Times each problem once, whatever its `math`."""

    def __init__(self, device: DeviceInfo, tf32: bool) -> None:
        from vkrun.bench.peers import pytorch  # slow to load, and the planning processes do not need it

        print(f"PyTorch {pytorch.start(device)} on {device.name}", file=sys.stderr)
        pytorch._WARM_SECONDS = TORCH_WARM_SECONDS
        self._time, self._tf32 = pytorch.time, tf32
        self._times: dict[str, dict[str, float]] = {}

    def time(self, problem: Problem) -> dict[str, float]:
        family = family_of(problem.op)
        seen = family.timing.as_peers_see(problem)
        if repr(seen) not in self._times:
            work = import_module(family.timing.peers["torch"]).ask(seen)
            self._times[repr(seen)] = self._time(replace(work, heeds_tf32=work.heeds_tf32 and self._tf32))
        return self._times[repr(seen)]


def describe(case: Case, problem: Problem, plan: Plan) -> dict[str, object]:
    family = family_of(problem.op)
    return {
        "group": case.file.stem if case.file else "drawn",
        "case": case.name,
        "dtype": problem.inputs[signature_of(problem.op).all_inputs[0]].dtype,
        "math": family.timing.math(problem),
        "kernel": plan.kernel,
        "flops": family.flops(problem),
        "bytes": sum(spec.nbytes for spec in (*problem.inputs.values(), *problem.outputs.values())),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--draw", type=int, metavar="N", help="time so many convs, drawn at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--skip", type=int, default=0, help="leave out so many cases, to go on with a run")
    parser.add_argument("--tf32", action="store_true", help="also time PyTorch with TF32 on")
    parser.add_argument("--alone", action="store_true", help="do not time PyTorch")
    parser.add_argument("--out", type=argparse.FileType("a", 1), default=sys.stdout, help="for the CSV")
    options = parser.parse_args()

    cases = load_cases(options.paths)
    cases = (draw(cases, options.draw, options.seed) if options.draw else cases)[options.skip :]
    timer = Timer(None)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        planner = partial(make_plan, limits=timer.gpu.limits, specialize=True)
        planned = pool.map(planner, [case.problem for case in cases])
        torch = None if options.alone else Torch(timer.gpu.info, options.tf32)
        plans = list(planned)
    compile_all(timer, plans)

    table = csv.DictWriter(options.out, COLUMNS, lineterminator="\n")
    table.writeheader()
    timer.warm()
    for case, plan in zip(cases, plans, strict=True):
        assert case.problem
        row, times = describe(case, case.problem, plan), {"vkrun": time_vkrun(timer, case, plan)}
        if torch:
            times |= torch.time(case.problem)
        table.writerow(row | {name: f"{microseconds:.2f}" for name, microseconds in times.items()})


if __name__ == "__main__":
    main()
