"""Building composites, taking them apart, and selecting."""

import operator
from functools import reduce

from vkrun.backends.sim.jit.builder import LONG
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.constants import check_size, unset, zero_of
from vkrun.backends.sim.translate.types import Form
from vkrun.backends.sim.translate.values import Result, inherit, scalars_in, select
from vkrun.spirv.code import Instruction

_NO_COMPONENT = 0xFFFFFFFF


def _construct(t: Context, instruction: Instruction) -> Result:
    built, parts = t.types[instruction.type_id], tuple(t.operands(instruction))
    if built.fragment or "Replicate" in instruction.name:
        check_size(t, built)
        return parts * len(built.parts)
    if built.form is Form.SEQUENCE and built.element.form is Form.SCALAR:  # vectors join into a longer one
        return tuple(scalars_in(parts))
    return parts


def _inserted(part: Result, whole: Result, path: tuple[int, ...]) -> Result:
    if not path:
        return part
    return (*whole[: path[0]], _inserted(part, whole[path[0]], path[1:]), *whole[path[0] + 1 :])


def _insert(t: Context, instruction: Instruction) -> Result:
    part, whole = map(t.value, instruction.operands[:2])
    return _inserted(part, whole, instruction.operands[2:])


def _shuffle(t: Context, instruction: Instruction) -> Result:
    both = t.value(instruction.operands[0]) + t.value(instruction.operands[1])
    element = t.types[instruction.type_id].element
    picks = instruction.operands[2:]
    return tuple(unset(t, zero_of(t, element)) if pick == _NO_COMPONENT else both[pick] for pick in picks)


def _select(t: Context, instruction: Instruction) -> Result:
    def apply(condition: Result, chosen: Result, other: Result) -> Result:
        if isinstance(condition, tuple):
            return tuple(map(apply, condition, chosen, other))
        return inherit(select(condition.data, chosen, other), [condition])

    return apply(*t.operands(instruction))


def _by_index(t: Context, instruction: Instruction) -> Result:
    """A component of a vector is read, or replaced."""
    vector, *replacement, index = t.operands(instruction)
    number = index.data.resize(LONG, signed=True)
    if replacement:
        result = tuple(select(number.equals(n), replacement[0], part) for n, part in enumerate(vector))
    else:
        result = reduce(
            lambda kept, n: select(number.equals(n), vector[n], kept), range(1, len(vector)), vector[0]
        )
    phrase = f"takes component {{0}} of a vector of {len(vector)}"
    return inherit(t.undefined(result, number.compare("uge", len(vector)), phrase, [number]), [index])


TABLE: dict[str, Handler] = {
    **dict.fromkeys(("OpCompositeConstruct", "OpCompositeConstructReplicateEXT"), _construct),
    "OpCompositeExtract": lambda t, each: reduce(
        operator.getitem, each.operands[1:], t.value(each.operands[0])
    ),
    "OpCompositeInsert": _insert,
    "OpVectorShuffle": _shuffle,
    **dict.fromkeys(("OpVectorExtractDynamic", "OpVectorInsertDynamic"), _by_index),
    "OpSelect": _select,
    **dict.fromkeys(
        ("OpCopyObject", "OpCopyLogical", "OpExpectKHR"), lambda t, each: t.raw(each.operands[0])
    ),
    "OpAssumeTrueKHR": lambda t, each: None,
}
