"""From a formula and its inputs to the intervals that a kernel's outputs are held to."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Arithmetic, Expected, Rules, stored
from vkrun.numerics.tracing import linear_algebra, moving, ordering  # noqa: F401  (for their rules)
from vkrun.numerics.tracing.arithmetic import Untraceable, current, leeway, using
from vkrun.numerics.tracing.array import Traced, given, lift
from vkrun.numerics.tracing.steps import alike, hull, step, unit


def expect_formula(
    formula: Callable[..., Any],
    inputs: Mapping[str, Array],
    dtypes: Mapping[str, str],
    arithmetic: Arithmetic,
    most_steps: float = math.inf,
) -> dict[str, Expected]:
    """The formula takes the inputs by name, and gives a dict of the outputs in `dtypes`, or the only one.

    Raises Untraceable.
    """
    with using(arithmetic, most_steps), np.errstate(all="ignore"):
        results = formula(**{name: given(array) for name, array in inputs.items()})
        if not isinstance(results, Mapping):
            (name,) = dtypes
            results = {name: results}
        return {name: _expected(results[name], dtype) for name, dtype in dtypes.items()}


def with_error(function: Callable[[Array], Array], x: Any, ulps: Any, absolute: Any = 0.0) -> Any:
    """For a formula: a function of float64 arrays that is smooth within the error of x.

    A kernel may miss it by `ulps` of the result, and by `absolute` unit roundoffs.
    """
    if not isinstance(x, Traced):
        return function(x)
    (x,) = alike(x, floats=True)
    value = function(x.value)
    ends = hull(value, function(x.low), function(x.high))
    return step((x,), value, ends, unit() * (2 * ulps * np.abs(value) + absolute))


def _expected(result: Any, dtype: str) -> Expected:
    if type_of(dtype).is_complex:
        raise Untraceable("it computes with complex numbers")
    x, row = lift(result), type_of(dtype)
    if row.is_float:
        return _expected_floats(alike(x, floats=True)[0], dtype)
    low, high = x.ends
    if x.is_float:
        unknown = ~np.isfinite(x.value) & (low < high)
        low, high = np.where(unknown, -np.inf, low), np.where(unknown, np.inf, high)
    return Expected(x.value, low, high, np.zeros(x.shape, bool))


def _expected_floats(x: Traced, dtype: str) -> Expected:
    unknown = np.isinf(x.radius) & ((x.low == -np.inf) & (x.high == np.inf) | ~np.isfinite(x.value))
    result = stored(Expected(x.value, x.low, x.high, unknown), dtype, Rules(vulkan=True))
    room = leeway(current().working) * np.abs(np.where(np.isfinite(x.value), x.value, 0))
    largest = np.where(np.abs(x.value) <= type_of(dtype).largest, type_of(dtype).largest, np.inf)
    low, high = (np.clip(end, -largest, largest).astype(dtype) for end in (x.value - room, x.value + room))
    infinity = np.array(np.inf, dtype)
    low = np.where(unknown, -infinity, np.minimum(result.low, low))
    return Expected(x.value, low, np.where(unknown, infinity, np.maximum(result.high, high)), unknown)
