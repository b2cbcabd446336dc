"""Fit the patch kernel's model of time to what scripts/time_schedules.py measured, and print its costs.

python scripts/fit_models.py scripts/timings/h100.csv configs/bench
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import asdict, astuple
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from vkrun.frontends.cases.load import load_cases
from vkrun.ops.conv.kernels.patch import flattened
from vkrun.ops.conv.kernels.patch_layout import PatchLayout
from vkrun.ops.conv.kernels.patch_model import COSTS, Costs, estimate

CORES, CLOCKS_PER_MICROSECOND, DISPATCH_MICROSECONDS = 132, 1755, 2.3
PULL = 0.2  # toward today's costs, which keeps those that the timings say little about
Timings = list[list[tuple[PatchLayout, float]]]


def read_timings(file: Path, paths: list[Path]) -> Timings:
    """For each case."""
    problems = {case.id: case.problem for case in load_cases(paths)}
    by_case = defaultdict(list)
    for case, kernel, microseconds, *schedule in csv.reader(file.read_text().splitlines()):
        if kernel == "patch":
            layout = PatchLayout(flattened(problems[case]), *map(int, schedule))
            by_case[case].append((layout, float(microseconds)))
    return list(by_case.values())


def errors(timings: Timings, costs: Costs) -> np.ndarray:
    """Only the order within a case matters, and most that of its fastest schedules."""
    found = []
    for rows in timings:
        measured = np.array([microseconds for _, microseconds in rows])
        clocks = np.array([estimate(layout, CORES, costs) for layout, _ in rows])
        error = np.log((clocks / CLOCKS_PER_MICROSECOND + DISPATCH_MICROSECONDS) / measured)
        weight = (measured.min() / measured) ** 2
        found.append(weight * (error - 0.8 * np.average(error, weights=weight)))
    return np.concatenate(found)


def fit(timings: Timings) -> Costs:
    """Damped Gauss-Newton steps on the logarithms of the costs."""
    start = np.log(astuple(COSTS))

    def residuals(point: np.ndarray) -> np.ndarray:
        return np.concatenate([errors(timings, Costs(*np.exp(point))), PULL * (point - start)])

    point = start
    for _ in range(12):
        here = residuals(point)
        slopes = np.stack([(residuals(point + 0.01 * step) - here) / 0.01 for step in np.eye(len(point))], 1)
        point = point - 0.7 * np.linalg.lstsq(slopes, here)[0]
    return Costs(*np.exp(point))


def regret(timings: Timings, costs: Costs) -> float:
    """The time of the model's pick among the timed schedules, over that of the best."""
    picks = (min(rows, key=lambda row: estimate(row[0], CORES, costs))[1] for rows in timings)
    return geometric_mean(
        pick / min(time for _, time in rows) for pick, rows in zip(picks, timings, strict=True)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timings", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    options = parser.parse_args()
    measured = read_timings(options.timings, options.cases)
    fitted = fit(measured)
    for name, value in asdict(fitted).items():
        print(f"{name} = {value:.3g}")
    print(f"picks over the best: {regret(measured, COSTS):.3f} today, {regret(measured, fitted):.3f} fitted")
