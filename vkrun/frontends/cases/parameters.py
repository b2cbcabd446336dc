"""The case keys `params` and `fuzz`."""

import keyword
import math
import re
from collections.abc import Collection, Mapping
from typing import Any

from vkrun.frontends.cases.model import CaseModel
from vkrun.ir.errors import ProblemError, unknown
from vkrun.ir.plan import Spec
from vkrun.ir.shown import shown

_DIM = re.compile(r"dim\s*\(\s*(\w+)\s*,\s*(-?\d{1,2})\s*\)")


def read_params(written: CaseModel) -> dict[str, int | float]:
    params = {name: value for name, value in (written.params or {}).items() if value is not None}
    tensors = {*written.inputs, *(written.outputs or ()), *(written.scratch or ())}
    for name, value in params.items():
        if not name.isidentifier() or keyword.iskeyword(name):
            raise ProblemError(f"params: {name!r} cannot be a name in an expression", ("params", name))
        if name in tensors:
            raise ProblemError(f"params: a tensor is named {name} too", ("params", name))
        if not _is_number(value):
            raise ProblemError(
                f"params.{name} must be a number of at most 64 bits, not {shown(value)}", ("params", name)
            )
    return params


def check_unlike(params: Collection[str], supplied: Collection[str], op: str) -> None:
    for name in params:
        if name in supplied:
            raise ProblemError(f"params: {op} gives {name} its value already", ("params", name))


def read_ranges(
    written: CaseModel, params: Mapping[str, float], sizes: Collection[str], tensors: Mapping[str, Spec]
) -> dict[str, tuple[Any, Any]]:
    """A key is a parameter, a size, or an axis, which comes back spelled as "dim(x, 1)"."""
    ranges = {}
    for key, span in (written.fuzz or {}).items():
        if span is None:
            continue
        where = ("fuzz", key)
        name = key if key in params or key in sizes else _read_axis(key, [*params, *sizes], tensors)
        if not isinstance(span, list) or len(span) != 2 or not all(map(_is_finite, span)):
            raise ProblemError(f"fuzz.{key} must be [lowest, highest], not {shown(span)}", where)
        low, high = span
        if low > high:
            raise ProblemError(f"fuzz.{key} runs from {low} down to {high}; write the lowest first", where)
        whole = all(isinstance(number, int) for number in (low, high, params.get(name, 0)))
        if name not in params and (not whole or low < 0):
            raise ProblemError(f"fuzz.{key} is a size, so it takes whole numbers from 0, not {span}", where)
        ranges[name] = (low, high) if whole else (float(low), float(high))
    return ranges


def _read_axis(key: str, known: Collection[str], tensors: Mapping[str, Spec]) -> str:
    where = ("fuzz", key)
    if key.count("(") != key.count(")"):
        raise ProblemError('fuzz: YAML splits dim(x, 0) at the comma, so quote this: "dim(x, 0)"', where)
    if not (call := _DIM.fullmatch(key.strip())):
        raise ProblemError(f"fuzz: {unknown('parameter or size', key, [*known, 'dim(TENSOR, AXIS)'])}", where)
    tensor, axis = call[1], int(call[2])
    if tensor not in tensors:
        raise ProblemError(f"fuzz: {unknown('tensor', tensor, tensors)}", where)
    rank = len(tensors[tensor].shape)
    if not -rank <= axis < rank:
        raise ProblemError(f"fuzz: {tensor} has {rank} axes, and so no axis {axis}", where)
    return f"dim({tensor}, {axis % rank})"


def _is_number(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and value.bit_length() <= 64)


def _is_finite(value: Any) -> bool:
    return _is_number(value) and math.isfinite(value)
