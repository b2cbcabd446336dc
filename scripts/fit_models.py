"""Fit a kernel's model of time to what scripts/time_schedules.py measured, and print its numbers.

python scripts/fit_models.py patch scripts/timings/h200.csv scripts/timings/*.yaml configs/bench
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, astuple
from pathlib import Path
from statistics import geometric_mean
from types import ModuleType
from typing import Any

import numpy as np

from vkrun.frontends.cases.load import load_cases
from vkrun.ops.conv.kernels import patch_model, pointwise_model
from vkrun.ops.conv.kernels.patch import flattened
from vkrun.ops.conv.kernels.patch_layout import PatchLayout
from vkrun.ops.conv.kernels.pointwise_layout import PointwiseLayout
from vkrun.ops.conv.kernels.schedules import Layout

KERNELS = {"patch": (patch_model, PatchLayout), "pointwise": (pointwise_model, PointwiseLayout)}
CORES, CLOCKS_PER_MICROSECOND, DISPATCH_MICROSECONDS = 132, 1755, 2.3
PULL = 0.2  # toward today's costs, which keeps those that the timings say little about
SOFTNESS = 0.04  # how close behind the first a schedule must rank to be picked at times
CAUTION = 11  # pulls the exponents toward zero. Large ones would pick schedules that nobody has timed
LONG_MICROSECONDS = 12  # a shorter layer counts for less, and a longer one for more
Timings = list[tuple[Layout, np.ndarray]]  # for each case, its schedules and their microseconds


def read_timings(file: Path, paths: list[Path], wanted: str) -> Timings:
    problems = {case.id: case.problem for case in load_cases(paths)}
    by_case = defaultdict(list)
    for case, kernel, *numbers in csv.reader(file.read_text().splitlines()):
        if kernel == wanted:
            by_case[case].append(numbers)
    tables = {case: np.array(rows, float).T for case, rows in by_case.items()}
    return [
        (KERNELS[wanted][1](flattened(problems[case]), *table[1:].astype(int)), table[0])
        for case, table in tables.items()
    ]


def errors(model: ModuleType, timings: Timings, costs: Any) -> np.ndarray:
    """Only the order within a case matters, and most that of its fastest schedules."""
    found = []
    for layouts, measured in timings:
        clocks = model.estimate(layouts, CORES, costs)
        error = np.log((clocks / CLOCKS_PER_MICROSECOND + DISPATCH_MICROSECONDS) / measured)
        weight = (measured.min() / measured) ** 2
        found.append(weight * (error - 0.8 * np.average(error, -1, weight, keepdims=True)))
    return np.concatenate(found, -1)


def fit(model: ModuleType, timings: Timings, names: Collection[str]) -> Any:
    """Damped Gauss-Newton steps on the logarithms of the named costs."""
    start = np.log(astuple(model.COSTS))
    axes = np.eye(len(start))[[name in names for name in asdict(model.COSTS)]]
    point, nudges = start, np.vstack([0 * start, 0.01 * axes])
    for _ in range(12):
        points = point + nudges  # the model takes a column of each cost, and so all points at once
        residuals = np.hstack(
            [errors(model, timings, model.Costs(*np.exp(points.T[..., None]))), PULL * (points - start)]
        )
        point = point - 0.7 * np.linalg.lstsq((residuals[1:] - residuals[0]).T / 0.01, residuals[0])[0] @ axes
    return model.Costs(*np.exp(point))


def fit_exponents(model: ModuleType, timings: Timings, costs: Any, trait: int | None) -> np.ndarray:
    """Gradient descent on the time of a pick, which may also fall on a schedule that ranks close behind."""
    cases = [
        (np.log(model.estimate(layouts, CORES, costs)), model.traits(layouts), np.log(times))
        for layouts, times in timings
    ]
    is_fitted = np.array([[trait in (None, number)] for number in range(len(model.EXPONENTS))])
    exponents = np.where(is_fitted, 0, model.EXPONENTS)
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


def regret(model: ModuleType, timings: Timings, costs: Any, exponents: np.ndarray) -> float:
    """The time of the model's pick among the timed schedules, over that of the best."""
    return geometric_mean(
        times[model.corrected(layouts, CORES, costs, exponents).argmin()] / times.min()
        for layouts, times in timings
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", choices=KERNELS)
    parser.add_argument("timings", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--trait", type=int, help="fit only this row of the exponents, and keep all else")
    parser.add_argument("--costs", nargs="+", default=(), help="with --trait, fit these costs too")
    options = parser.parse_args()
    model, measured = KERNELS[options.kernel][0], read_timings(options.timings, options.cases, options.kernel)
    fitted = fit(model, measured, asdict(model.COSTS) if options.trait is None else options.costs)
    powers = fit_exponents(model, measured, fitted, options.trait)
    for name, value in asdict(fitted).items():
        print(f"{name} = {value:.3g}")
    print(*powers.round(3).tolist(), sep=",\n")
    today, then = (
        regret(model, measured, model.COSTS, model.EXPONENTS),
        regret(model, measured, fitted, powers),
    )
    print(f"picks over the best: {today:.3f} today, {then:.3f} fitted")
