"""Random problems, as case documents."""

import math
from collections.abc import Sequence

import numpy as np
from hypothesis import strategies as st

from vkrun.check.fuzz.picks import picker
from vkrun.ir.dtypes import Category, type_of
from vkrun.numerics import regimes
from vkrun.numerics.chooser import Chooser, Document
from vkrun.ops.registry import families, family_of, signature_of

_FILLS = ("uniform", "integers", "normal", "arange", 1, *regimes.NAMED)
_MOST_DRAWN_VALUES = 12


def targets() -> dict[str, list[str]]:
    """The ops that each name stands for: an op's own, a family's, and `all`."""
    return {op: [op] for op in families()} | _by_family([*families()]) | {"all": [*families()]}


def _by_family(ops: Sequence[str]) -> dict[str, list[str]]:
    names = dict.fromkeys(family_of(op).name for op in ops)
    return {name: [op for op in ops if family_of(op).name == name] for name in names}


@st.composite
def family_problems(draw: st.DrawFn, ops: Sequence[str]) -> Document:
    """The families have equal shares, however many ops each has."""
    chooser = Chooser(picker(draw), [1])
    return draw(problems(chooser.pick(chooser.pick([*_by_family(ops).values()][::-1]))))


@st.composite
def problems(draw: st.DrawFn, op: str) -> Document:
    """Across all types and attributes of an op."""
    family, signature = family_of(op), signature_of(op)
    chooser = Chooser(picker(draw), family.fuzzing.budgets)
    dtype = chooser.pick(signature.types)
    inputs, attrs = family.fuzzing.draw(op, dtype, chooser)
    attrs = {name: value for name, value in attrs.items() if value is not None}
    if chooser.rarely(False, [True], one_in=4):
        for name, tensor in inputs.items():
            own_type = tensor.get("dtype") or signature.own_type(name, dtype) or dtype
            tensor |= _values(
                chooser, math.prod(tensor["shape"]), own_type, family.fuzzing.takes_extremes(attrs)
            )
    document = {"name": f"fuzz-{op}", "op": op, "dtype": dtype, "inputs": inputs}
    return document | {"attrs": attrs} if attrs else document


def _values(chooser: Chooser, size: int, dtype: str, extremes: bool) -> Document:
    row = type_of(dtype)
    fill = chooser.pick([None, *_FILLS, *["special", "special", "special", "masked"] * extremes])
    if chooser.pick(
        [False, True],
        used=extremes
        and 0 < size <= _MOST_DRAWN_VALUES
        and (row.is_float or row.category is Category.SIGNED),
    ):
        return {"data": [_number(chooser, dtype) for _ in range(size)]}
    return {} if fill is None else {"fill": True if fill == 1 and row.is_bool else fill}


def _number(chooser: Chooser, dtype: str) -> float:
    """Of any magnitude, denormals included, and often at the edge of its power of two."""
    sign, fraction = (
        chooser.pick([1, -1]),
        chooser.pick([1, 0, 1.5, 2 - 2**-23, 1 + 2**-23, 4 / 3, math.pi / 2]),
    )
    row = type_of(dtype)
    if row.is_integer:
        return sign * int(fraction * 2 ** chooser.pick(range(8 * row.itemsize - 1)))
    least, most = row.exponents
    exponents = sorted(range(least, most + 1), key=abs)
    exponent = chooser.pick(chooser.pick([exponents[:9], exponents, exponents[-60:]]))
    with np.errstate(over="ignore"):
        return float(np.array(sign * float(fraction) * 2.0**exponent).astype(dtype))
