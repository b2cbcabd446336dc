"""Joining elementwise steps, so that a chain of them is one dispatch."""

from typing import Any

from vkrun.ir.errors import ProblemError
from vkrun.ops.elementwise.problem import INPUTS
from vkrun.ops.passes.values import Value, apply, changed, stored, view


def unscaled(value: Value) -> Value | None:
    """A factor of 1, as diffusion models have after each block."""
    match value.step:
        case ("mul" | "div", Value() as x, 1):
            return x
    return None


def chain(value: Value) -> Value | None:
    """Takes in each operand that is elementwise and has no other user, while the program has room."""
    if value.op != "elementwise":
        return None
    joined = value
    for operand in dict.fromkeys(value.inputs.values()):
        if operand.users == 1 and (inner := _as_elementwise(operand)):
            joined = _joined(joined, operand, inner) or joined
    return None if joined is value else joined


def converting_transpose(value: Value) -> Value | None:
    """A transpose takes in a cast beside it, as at the start of a float16 network."""
    outer, inner = value, stored(operand := next(iter(value.inputs.values())))
    if operand.users > 1 or inner.users > 1:
        return None
    if outer.op == "transpose" and inner.step[:1] == ("cast",):
        transposed, source = outer, view(inner.step[1], operand.shape)
    elif inner.op == "transpose" and outer.step[:1] == ("cast",) and "out_dtype" not in inner.attrs:
        transposed, source = inner, inner.x
    else:
        return None
    try:
        return view(changed(transposed, {"x": source}, out_dtype=value.dtype), value.shape)
    except ProblemError:  # it converts only between floats
        return None


def _as_elementwise(value: Value) -> Value | None:
    """A view of an elementwise op that does not broadcast is that op on views."""
    if value.op != "view":
        return value if value.op == "elementwise" else None
    inner = value.x
    if (
        inner.op != "elementwise"
        or inner.users > 1
        or any(each.shape != inner.shape for each in inner.inputs.values())
    ):
        return None
    return apply(
        inner.op, {name: view(each, value.shape) for name, each in inner.inputs.items()}, **inner.attrs
    )


def _joined(outer: Value, operand: Value, inner: Value) -> Value | None:
    letters: dict[Value, str] = {}

    def written(program: Any, owner: Value) -> Any:
        if isinstance(program, tuple):
            return program[0], *(written(each, owner) for each in program[1:])
        if (source := owner.inputs.get(program)) is None:
            return program
        if source is operand:
            return written(inner.attrs["program"], inner)
        return letters.setdefault(source, chr(ord(INPUTS[0]) + len(letters)))

    program = written(outer.attrs["program"], outer)
    try:
        return apply("elementwise", {letter: source for source, letter in letters.items()}, program=program)
    except ProblemError:  # past the limit of inputs, numbers or steps
        return None
