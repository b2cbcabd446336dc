"""The bound of an op whose reference is one NumPy formula."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Expected, Rules, is_denormal, stored
from vkrun.numerics.tracing import expect_formula


def expect_of(
    formula: Callable[..., Any], inputs: Mapping[str, Array], dtype: str, rules: Rules, exact: bool = False
) -> Expected:
    """An `exact` formula only selects and converts, so a built-in kernel has one right answer.

    That does not hold beside a denormal, which a device may or may not take for zero.
    """
    floats = {name: values for name, values in inputs.items() if type_of(values).is_float}
    if not exact or rules.vulkan or any(is_denormal(each, each.dtype.name).any() for each in floats.values()):
        return expect_formula(formula, inputs, {"y": dtype}, rules.arithmetic)["y"]
    want = np.asarray(
        formula(**{**inputs, **{name: each.astype(np.float64) for name, each in floats.items()}})
    )
    if type_of(dtype).is_float:
        return stored(Expected.exactly(want), dtype, rules)
    return Expected.exactly(want.astype(dtype))


def joined(parts: Iterable[Expected]) -> Expected:
    """Along the first axis. A large problem is traced in parts, since a trace takes much memory."""
    first, *others = parts
    want, low, high, nan = (
        np.concatenate(arrays) for arrays in zip(*(each.arrays for each in (first, *others)), strict=True)
    )
    return replace(first, want=want, low=low, high=high, nan=nan)
