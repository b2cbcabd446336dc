"""The values of a module's constants, once it is specialized."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from vkrun.ir.errors import ShaderError
from vkrun.spirv.binary import Binary, Decoration, Op, Words

PackedConstants = tuple[tuple[int, bytes], ...]


def _truncated_division(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# What OpSpecConstantOp can do with integers and booleans, by how it reads its operands.
_UNSIGNED: dict[int, Callable[..., int]] = {
    113: operator.pos,  # OpUConvert
    124: operator.pos,  # OpBitcast
    126: operator.neg,
    128: operator.add,
    130: operator.sub,
    132: operator.mul,
    134: operator.floordiv,
    137: operator.mod,
    164: operator.eq,
    165: operator.ne,
    166: operator.or_,
    167: operator.and_,
    168: operator.not_,
    170: operator.eq,
    171: operator.ne,
    172: operator.gt,
    174: operator.ge,
    176: operator.lt,
    178: operator.le,
    194: operator.rshift,
    196: lambda a, b: a << min(b, 64),
    197: operator.or_,
    198: operator.xor,
    199: operator.and_,
    200: operator.invert,
}
_SIGNED: dict[int, Callable[..., int]] = {
    114: operator.pos,  # OpSConvert
    135: _truncated_division,
    138: lambda a, b: a - b * _truncated_division(a, b),
    139: operator.mod,
    173: operator.gt,
    175: operator.ge,
    177: operator.lt,
    179: operator.le,
    195: lambda a, b: a >> abs(b),
}
_VECTOR_SHUFFLE, _COMPOSITE_EXTRACT, _COMPOSITE_INSERT, _SELECT = 79, 81, 82, 169


class Constants:
    """A scalar's value is its bits, as an unsigned integer; a composite's is a tuple of values."""

    def __init__(self, binary: Binary, given: Iterable[tuple[int, bytes]] = ()) -> None:
        self._binary = binary
        self._given = dict(given)
        self._values: dict[int, Any] = {}

    def value(self, constant: int) -> Any:
        if constant not in self._values:
            self._values[constant] = self._compute(constant)
        return self._values[constant]

    def integer(self, constant: int) -> int:
        """With its sign, if its type has one."""
        type_id = self._binary.constants[constant][1]
        bits = int(self.value(constant))
        return _with_sign(bits, self._width(type_id)) if self._binary.types[type_id][1][1] else bits

    def _compute(self, constant: int) -> Any:
        opcode, type_id, operands = self._binary.constants[constant]
        spec_id = self._binary.decorations[constant].get(Decoration.SPEC_ID)
        if spec_id in self._given:
            return int.from_bytes(self._given[spec_id], "little")
        if opcode in (Op.CONSTANT, Op.SPEC_CONSTANT):
            return sum(word << 32 * n for n, word in enumerate(operands)) % (1 << self._width(type_id))
        if opcode in (Op.CONSTANT_COMPOSITE, Op.SPEC_CONSTANT_COMPOSITE):
            return tuple(map(self.value, operands))
        if opcode == Op.SPEC_CONSTANT_OP:
            return self._operate(operands[0], type_id, operands[1:])
        truth = int(opcode in (Op.CONSTANT_TRUE, Op.SPEC_CONSTANT_TRUE))
        kind, shape = self._binary.types[type_id]
        return (truth,) * shape[1] if kind == Op.TYPE_VECTOR else truth

    def _operate(self, opcode: int, type_id: int, operands: Words) -> Any:
        if opcode == _COMPOSITE_EXTRACT:
            part = self.value(operands[0])
            for index in operands[1:]:
                part = part[index]
            return part
        if opcode == _COMPOSITE_INSERT:
            return _inserted(self.value(operands[1]), operands[2:], self.value(operands[0]))
        if opcode == _VECTOR_SHUFFLE:
            both = self.value(operands[0]) + self.value(operands[1])
            return tuple(both[index] for index in operands[2:])
        if opcode != _SELECT and opcode not in _UNSIGNED and opcode not in _SIGNED:
            raise ShaderError(f"a size depends on SPIR-V opcode {opcode}, which only a driver can evaluate")
        widths = [self._width(self._binary.constants[operand][1]) for operand in operands]

        def apply(*values: Any) -> Any:
            if isinstance(values[0], tuple):
                return tuple(apply(*lane) for lane in zip(*values, strict=True))
            if opcode == _SELECT:
                return values[1] if values[0] else values[2]
            try:
                signed = opcode in _SIGNED
                result = (
                    _SIGNED[opcode](*map(_with_sign, values, widths))
                    if signed
                    else _UNSIGNED[opcode](*values)
                )
            except ZeroDivisionError:
                return 0  # undefined, but legal in the arm that a selection leaves out
            return result % (1 << self._width(type_id))

        return apply(*map(self.value, operands))

    def _width(self, type_id: int) -> int:
        """In bits, of a scalar or of a vector's component."""
        opcode, operands = self._binary.types[type_id]
        if opcode == Op.TYPE_VECTOR:
            return self._width(operands[0])
        return min(operands[0], 64) if opcode in (Op.TYPE_INT, Op.TYPE_FLOAT) else 32


def _with_sign(bits: int, width: int) -> int:
    return bits - (1 << width) if bits >> (width - 1) else bits


def _inserted(whole: Any, path: Words, part: Any) -> Any:
    if not path:
        return part
    return (*whole[: path[0]], _inserted(whole[path[0]], path[1:], part), *whole[path[0] + 1 :])
