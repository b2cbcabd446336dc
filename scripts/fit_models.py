"""Fit the patch kernel's model of time to what scripts/time_schedules.py measured, and print its numbers.

python scripts/fit_models.py scripts/timings/h200.csv scripts/timings/*.yaml configs/bench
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
from vkrun.ops.conv.kernels.patch_model import COSTS, EXPONENTS, Costs, corrected, estimate, traits

CORES, CLOCKS_PER_MICROSECOND, DISPATCH_MICROSECONDS = 132, 1755, 2.3
PULL = 0.2  # toward today's costs, which keeps those that the timings say little about
SOFTNESS = 0.04  # how close behind the first a schedule must rank to be picked at times
CAUTION = 11  # pulls the exponents toward zero. Large ones would pick schedules that nobody has timed
LONG_MICROSECONDS = 12  # a shorter layer counts for less, and a longer one for more
Timings = list[tuple[PatchLayout, np.ndarray]]  # for each case, its schedules and their microseconds


def read_timings(file: Path, paths: list[Path]) -> Timings:
    problems = {case.id: case.problem for case in load_cases(paths)}
    by_case = defaultdict(list)
    for case, kernel, *numbers in csv.reader(file.read_text().splitlines()):
        if kernel == "patch":
            by_case[case].append(numbers)
    tables = {case: np.array(rows, float).T for case, rows in by_case.items()}
    return [
        (PatchLayout(flattened(problems[case]), *table[1:].astype(int)), table[0])
        for case, table in tables.items()
    ]


def errors(timings: Timings, costs: Costs) -> np.ndarray:
    """Only the order within a case matters, and most that of its fastest schedules."""
    found = []
    for layouts, measured in timings:
        clocks = estimate(layouts, CORES, costs)
        error = np.log((clocks / CLOCKS_PER_MICROSECOND + DISPATCH_MICROSECONDS) / measured)
        weight = (measured.min() / measured) ** 2
        found.append(weight * (error - 0.8 * np.average(error, -1, weight, keepdims=True)))
    return np.concatenate(found, -1)


def fit(timings: Timings) -> Costs:
    """Damped Gauss-Newton steps on the logarithms of the costs."""
    start = np.log(astuple(COSTS))
    point, nudges = start, 0.01 * np.eye(len(start) + 1, len(start), -1)
    for _ in range(12):
        points = point + nudges  # the model takes a column of each cost, and so all points at once
        residuals = np.hstack([errors(timings, Costs(*np.exp(points.T[..., None]))), PULL * (points - start)])
        point = point - 0.7 * np.linalg.lstsq((residuals[1:] - residuals[0]).T / 0.01, residuals[0])[0]
    return Costs(*np.exp(point))


def fit_exponents(timings: Timings, costs: Costs, trait: int | None) -> np.ndarray:
    """Gradient descent on the time of a pick, which may also fall on a schedule that ranks close behind."""
    cases = [
        (np.log(estimate(layouts, CORES, costs)), traits(layouts), np.log(times))
        for layouts, times in timings
    ]
    is_fitted = np.array([[trait in (None, number)] for number in range(len(EXPONENTS))])
    exponents = np.where(is_fitted, 0, EXPONENTS)
    for _ in range(600):
        slope = CAUTION * exponents
        for modelled, features, measured in cases:
            ranks = modelled + np.tensordot(exponents, features)
            chances = np.exp((ranks.min() - ranks) / SOFTNESS)
            chances /= chances.sum()
            weight = min(np.exp(measured.min()) / LONG_MICROSECONDS, 2) ** 0.5
            slope -= weight * features @ (chances * (measured - chances @ measured)) / SOFTNESS
        exponents -= 0.0005 * slope * is_fitted
    return exponents


def regret(timings: Timings, costs: Costs, exponents: np.ndarray) -> float:
    """The time of the model's pick among the timed schedules, over that of the best."""
    return geometric_mean(
        times[corrected(layouts, CORES, costs, exponents).argmin()] / times.min()
        for layouts, times in timings
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timings", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--trait", type=int, help="fit only this row of the exponents, and keep all else")
    options = parser.parse_args()
    measured = read_timings(options.timings, options.cases)
    fitted = fit(measured) if options.trait is None else COSTS
    powers = fit_exponents(measured, fitted, options.trait)
    for name, value in asdict(fitted).items():
        print(f"{name} = {value:.3g}")
    print(*powers.round(3).tolist(), sep=",\n")
    today, then = regret(measured, COSTS, EXPONENTS), regret(measured, fitted, powers)
    print(f"picks over the best: {today:.3f} today, {then:.3f} fitted")
