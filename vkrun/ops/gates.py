"""The formulas of the activations that several families have."""

from collections.abc import Callable
from typing import Any

import numpy as np


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def clip(x: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(x, low), high)


GATES: dict[str, Callable[..., Any]] = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: clip(x, 0, 6),
    "silu": lambda x: x * sigmoid(x),
    "hardswish": lambda x: x * (clip(x + 3, 0, 6) / 6),
    "sigmoid": sigmoid,
    "hardsigmoid": lambda x, slope, offset: clip(slope * x + offset, 0, 1),
}
