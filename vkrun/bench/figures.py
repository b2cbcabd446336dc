"""From samples to figures that hold on a noisy machine."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from vkrun.bench.results import Cost

# What one report cannot see of itself: a cost moves this much between runs, however steady it is within one.
_LEAST_NOISE = 0.05


def medians(samples: Sequence[Sequence[float]]) -> list[float]:
    """Of cases that were sampled in turns, less what slowed all of them in each round."""
    logs = np.log(samples)
    shared = np.median(logs - np.median(logs, axis=1, keepdims=True), axis=0)
    return [math.exp(median) for median in np.median(logs - shared, axis=1)]


def spread(samples: Sequence[float]) -> float:
    low, median, high = np.percentile(samples, (25, 50, 75))
    return float((high - low) / median)


def costs(samples: Sequence[float], yardsticks: Mapping[str, Sequence[float]]) -> dict[str, Cost]:
    """A yardstick that suffers from a busy machine as the case does keeps their ratio steady."""
    found = {}
    for name, yardstick in yardsticks.items():
        logs = np.log(samples) - np.log(yardstick)
        stretches = np.array([np.median(each) for each in np.array_split(logs, math.isqrt(len(logs)))])
        wander = np.mean(np.abs(stretches - np.median(stretches)))
        found[name] = Cost(math.exp(np.median(logs)), math.hypot(_LEAST_NOISE, 2 * wander))
    return found
