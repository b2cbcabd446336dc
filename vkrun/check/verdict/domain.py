"""The values that a Python reference takes, where it raises on those that vkrun would draw.

An index into a table is the usual reason. The case then gets the fills that its author could have written.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from vkrun.check.verdict.answers import Reference
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import as_read, tensor_specs
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Array
from vkrun.numerics.fills import BETWEEN, RangedFill, read_ranged_fill

Fills = dict[str, str | None]  # by input. None leaves the values to vkrun

# From the widest to the narrowest.
_OF_FLOATS = ("positive(0.01, 100)", "between(-1, 1)", "between(0, 1)", "positive(0.01, 0.99)")


def narrowed(case: Case, draw: Callable[[Case], Mapping[str, Array]]) -> Case:
    """The case itself if its reference takes the data that is drawn for it, or if no fill helps."""
    rows = {name: type_of(each.spec.dtype) for name, each in case.inputs.items() if each.generated}
    fills: Fills = {name: _up_to(0) for name, row in rows.items() if row.is_integer}
    fills |= {name: _OF_FLOATS[-1] for name, row in rows.items() if row.is_float}
    if not (fills and case.shader and case.shader.reference):
        return case

    def takes(fills: Fills) -> bool:
        inputs = dict(draw(_filled(case, fills)))
        for name, fill in fills.items():
            if (ranged := read_ranged_fill(fill)) and inputs[name].size == 1:  # it cannot hold both ends
                inputs[name].fill(ranged.numbers[1])
        try:
            Reference(case).plain(as_read(case, inputs))
        except ShaderError:
            return False
        return True

    if takes({}) or not takes(fills):
        return case
    most = max(spec.size for spec in tensor_specs(case).values())
    for name in fills:
        wider = (None, *_OF_FLOATS) if rows[name].is_float else (None, _up_to(int(rows[name].largest)))
        fills[name] = next((fill for fill in wider if takes(fills | {name: fill})), fills[name])
        if fills[name] == _up_to(0):
            taken, refused = 0, min(most, int(rows[name].largest)) + 1
            while refused - taken > 1:
                middle = (taken + refused) // 2
                taken, refused = (
                    (middle, refused) if takes(fills | {name: _up_to(middle)}) else (taken, middle)
                )
            fills[name] = _up_to(taken)
    return _filled(case, fills)


def _up_to(most: int) -> str:
    return str(RangedFill(BETWEEN, (0, most)))


def _filled(case: Case, fills: Fills) -> Case:
    changed = {name: replace(case.inputs[name], fill=fill) for name, fill in fills.items()}
    return replace(case, inputs={**case.inputs, **changed})
