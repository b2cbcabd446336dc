"""From samples to figures that hold on a noisy machine."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from vkrun.bench.results import Pace

# What one report cannot see of itself: a pace moves this much between runs, however steady it is within one.
_LEAST_NOISE = 0.07
_FASTEST_PERCENT = 3


def medians(samples: Sequence[Sequence[float]]) -> list[float]:
    """Of cases that were sampled in turns, less what slowed all of them in each round."""
    logs = np.log(samples)
    shared = np.median(logs - np.median(logs, axis=1, keepdims=True), axis=0)
    return [math.exp(median) for median in np.median(logs - shared, axis=1)]


def spread(samples: Sequence[float]) -> float:
    low, median, high = np.percentile(samples, (25, 50, 75))
    return float((high - low) / median)


def paces(
    microseconds: float, samples: Sequence[float], yardsticks: Mapping[str, Sequence[float]]
) -> dict[str, Pace]:
    """From samples of processor time. Other programs only ever slow a sample, so the fastest count."""
    found, middle = {}, len(samples) // 2
    for name, yardstick in yardsticks.items():
        whole, *halves = (
            _log_of_fastest(samples[part]) - _log_of_fastest(yardstick[part])
            for part in (slice(None), slice(middle), slice(middle, None))
        )
        wander = sum(abs(half - whole) for half in halves) / 2
        found[name] = Pace(microseconds / math.exp(whole), math.hypot(_LEAST_NOISE, wander))
    return found


def _log_of_fastest(samples: Sequence[float]) -> float:
    return float(np.percentile(np.log(samples), _FASTEST_PERCENT))
