"""Time many schedules of many cases in one process: the timings from which the kernels' models are fitted.

    python scripts/time_schedules.py configs/bench/conv2d.yaml -k float16 --kernel patch --out timings.csv

Each schedule's output is spot-checked against the naive kernel's. For a verdict, use `vkrun tune`.
"""

import argparse
import csv
import json
import multiprocessing
import random
import re
import sys
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from vkrun.backends.vulkan.program import Program
from vkrun.bench.timer import Timer
from vkrun.check.verdict.samples import samples
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.load import load_cases
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import Error
from vkrun.ir.plan import Limits, Plan, Role
from vkrun.ops import plans
from vkrun.ops.registry import signature_of

NOISE = 2**16 + 7  # values, which repeat
MOST_ERROR = 0.01
SPOT_BYTES = 2**16
SAMPLE_MICROSECONDS = 500
Candidate = tuple[Mapping[str, int], Plan]


def candidates(options: argparse.Namespace, limits: Limits, case: Case) -> list[Candidate]:
    """For each kernel its own choice, its first alternatives, and some of the rest at random."""
    assert case.problem
    found = []
    for name in options.kernel or [plans.make_plan(case.problem, limits).kernel]:
        with suppress(Error):
            kernel = plans.find_kernel(case.problem.op, name)
            own = dict(kernel.choose(case.problem, limits))
            others = (
                [own | dict(each) for each in kernel.alternatives(case.problem, limits)]
                if options.first
                else []
            )
            rest = others[options.first :]
            drawn = random.Random(case.id).sample(rest, min(options.random, len(rest)))
            schedules = [own, *others[: options.first], *drawn, *(own | each for each in options.schedule)]
            for schedule in {repr(each): each for each in schedules}.values():
                with suppress(Error):
                    found.append((schedule, plans.make_plan(case.problem, limits, name, True, schedule)))
    return found


class Bench:
    """One case's inputs and outputs on the device."""

    def __init__(self, timer: Timer, case: Case) -> None:
        assert case.problem
        self.timer, self.outputs = timer, case.problem.outputs
        rng = np.random.default_rng(0)
        if set(signature_of(case.problem.op).positions) & case.inputs.keys():
            inputs = next(samples(case, 0)).inputs
        elif case.op == "pow":  # noise has negative bases, which give NaN by a slower path
            inputs = next(samples(case, 0, exact_pass=False)).inputs
        else:
            inputs = {
                name: np.resize(rng.standard_normal(NOISE, np.float32).astype(spec.dtype), spec.shape)
                for name, spec in case.problem.inputs.items()
            }
        self.buffers = {name: timer.gpu.upload(array) for name, array in inputs.items()}
        self.buffers |= {name: timer.gpu.allocate(spec.nbytes) for name, spec in self.outputs.items()}
        self.wanted = self.load(plans.make_plan(case.problem, timer.gpu.limits, "naive"))[1]
        if np.isnan(self.wanted).any():
            print(f"{case.id}: the naive kernel's output has NaN, so no spot check can pass", file=sys.stderr)

    def load(self, plan: Plan) -> tuple[partial[None], np.ndarray]:
        """Run it once. Gives the way to run it again, and its outputs' start, middle and end."""
        gpu, program = self.timer.gpu, Program(self.timer.gpu, plan)
        own = plan.named(Role.SCRATCH) | plan.named(Role.PREPARED)
        buffers = self.buffers | {name: gpu.allocate(slot.spec.nbytes) for name, slot in own.items()}
        for name, spec in self.outputs.items():
            gpu.queue.fill(buffers[name].part(0, spec.nbytes // 4 * 4), type_of(spec.dtype).poison_word)
        program.prepare(buffers)
        program.run(buffers)
        spots = []
        for name, spec in self.outputs.items():
            size = min(SPOT_BYTES, spec.nbytes)
            for start in (0, (spec.nbytes - size) // 32 * 16, spec.nbytes - size):
                spots.append((gpu.queue.download(buffers[name].part(start, size)), spec.dtype))
        gpu.queue.wait()
        values = np.concatenate([data.view(dtype).astype(np.float32) for data, dtype in spots])
        return partial(program.run, buffers), values

    def load_checked(self, plan: Plan) -> tuple[partial[None], float]:
        """The way to run it, and its relative error."""
        run, values = self.load(plan)
        unsettled = ~(np.isinf(self.wanted) & (values == self.wanted))  # float16 may rightly overflow
        values, wanted = values[unsettled].astype(np.float64), self.wanted[unsettled].astype(np.float64)
        return run, float(np.linalg.norm(values - wanted) / np.linalg.norm(wanted))

    def time(self, plan: Plan) -> tuple[float, float]:
        """Microseconds, and the relative error."""
        run, error = self.load_checked(plan)
        stopwatch = self.timer.stopwatch
        self.timer.warm(0.004)
        repeats = max(3, min(40, int(SAMPLE_MICROSECONDS / stopwatch.once(run, 3))))
        return min(stopwatch.once(run, repeats) for _ in range(3)), error


def compile_all(timer: Timer, every_plan: list[Plan]) -> None:
    """On all cores."""
    steps = [step for plan in every_plan for step in plan.preparation + plan.steps]
    timer.gpu.pipelines.build(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("-k", default="", help="a regular expression for the cases' ids")
    parser.add_argument("--kernel", action="append", help="by default, the one that auto takes")
    parser.add_argument("--first", type=int, default=0, help="how many of the first alternatives")
    parser.add_argument("--random", type=int, default=0, help="how many of the others")
    parser.add_argument("--schedule", type=json.loads, action="append", default=[], help="changes, as JSON")
    parser.add_argument("--show", type=int, default=3, help="how many of the fastest to print")
    parser.add_argument("--out", type=Path, help="add a line of CSV for each schedule")
    options = parser.parse_args()
    cases = [case for case in load_cases(options.paths) if case.problem and re.search(options.k, case.id)]
    timer = Timer(None)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        found = list(pool.map(partial(candidates, options, timer.gpu.limits), cases))
    compile_all(timer, [plan for each in found for _, plan in each])
    timer.warm()
    for case, each in zip(cases, found, strict=True):
        if each:
            report(case, each, Bench(timer, case), options)


def report(case: Case, found: list[Candidate], bench: Bench, options: argparse.Namespace) -> None:
    bench.timer.warm(0.1)
    rows = [(*bench.time(plan), plan.kernel, schedule) for schedule, plan in found]
    wrong = [row for row in rows if not row[1] < MOST_ERROR]
    microseconds, error, kernel, _ = rows[0]
    print(
        f"{case.id}: {kernel} {microseconds:.1f} us, error {error:.1e};",
        len(rows),
        "tried,",
        len(wrong),
        "wrong",
    )
    for microseconds, error, kernel, schedule in (
        wrong[:2] + sorted(rows, key=lambda row: row[0])[: options.show]
    ):
        print(
            f"  {microseconds:7.1f} {kernel}",
            *schedule.values(),
            *[f"WRONG {error:.1e}"] * (not error < MOST_ERROR),
        )
    if options.out:
        with options.out.open("a", newline="") as file:
            csv.writer(file).writerows(
                (case.id, kernel, f"{time:.2f}", *schedule.values())
                for time, error, kernel, schedule in rows
                if error < MOST_ERROR
            )


if __name__ == "__main__":
    main()
