"""A module's types once it is specialized, and how each lies in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np

from vkrun.backends.sim.code import SUBGROUP_SCOPE, Code, Instruction, Unmodelled
from vkrun.backends.sim.values import Pointer, Value
from vkrun.ir.plan import Array, round_up
from vkrun.spirv.binary import Decoration

_FLOAT_ENCODINGS = {0: ml_dtypes.bfloat16, 4214: ml_dtypes.float8_e4m3fn, 4215: ml_dtypes.float8_e5m2}
_OPAQUE = ("OpTypeVoid", "OpTypeFunction", "OpTypeImage", "OpTypeSampler", "OpTypeSampledImage")
ADDRESS = np.dtype(np.int64)


class Storage(IntEnum):
    UNIFORM_CONSTANT = 0
    INPUT = 1
    WORKGROUP = 4
    PRIVATE = 6
    FUNCTION = 7
    PUSH_CONSTANT = 9
    PHYSICAL = 5349


class Form(Enum):
    SCALAR = auto()
    POINTER = auto()
    SEQUENCE = auto()  # a vector, a matrix, an array, or an invocation's share of a cooperative matrix
    STRUCT = auto()
    OPAQUE = auto()


@dataclass(frozen=True)
class Fragment:
    """The shape of a cooperative matrix."""

    rows: int
    columns: int
    use: int  # 0 for the left factor, 1 for the right one, 2 for the sum


@dataclass(eq=False)
class Type:
    form: Form
    dtype: Any = None  # of the scalars inside, if they are all alike
    size: int = 0  # in bytes
    alignment: int = 1
    element: Any = None  # a Type: of a sequence, or what a pointer points to
    count: int | None = None  # None for a runtime array
    stride: int = 0
    members: tuple["Type", ...] = ()
    offsets: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    storage: int | None = None  # of a pointer
    fragment: Fragment | None = None
    is_float: bool = False  # of a scalar

    @property
    def parts(self) -> tuple["Type", ...]:
        return (self.element,) * (self.count or 0) if self.form is Form.SEQUENCE else self.members

    @property
    def is_composite(self) -> bool:
        return self.form in (Form.SEQUENCE, Form.STRUCT)

    @cached_property
    def zero(self) -> Value:
        if self.is_composite:
            return tuple(part.zero for part in self.parts)
        return self.dtype.type(0) if self.form is Form.SCALAR else Pointer(None, ADDRESS.type(0))

    @cached_property
    def leaves(self) -> list[tuple[int, "Type"]]:
        """The scalars and pointers inside, in order, each with its offset."""
        if not self.is_composite:
            return [(0, self)]
        offsets = self.offsets or range(0, self.stride * len(self.parts), self.stride or 1)
        return [
            (at + inner, leaf)
            for at, part in zip(offsets, self.parts, strict=True)
            for inner, leaf in part.leaves
        ]

    @cached_property
    def runs(self) -> list[tuple[np.dtype, list[int], Array]]:
        """The leaves of one NumPy type move in one access: their positions, and a column of offsets."""
        positions = defaultdict(list)
        for position, (_, leaf) in enumerate(self.leaves):
            positions[leaf.dtype].append(position)
        return [
            (dtype, run, np.array([[self.leaves[at][0]] for at in run])) for dtype, run in positions.items()
        ]

    def assemble(self, scalars: Iterator[Value]) -> Value:
        """A value from its leaves."""
        if self.is_composite:
            return tuple(part.assemble(scalars) for part in self.parts)
        return next(scalars)


def sequence(element: Type, count: int | None, stride: int | None = None) -> Type:
    stride = stride or round_up(element.size, element.alignment) or 1
    size = stride * (count or 0)
    return Type(Form.SEQUENCE, element.dtype, size, element.alignment, element, count, stride)


class Types(dict[int, Type]):
    """By id. `integer` gives the value of a constant."""

    def __init__(self, code: Code, integer: Callable[[int], int], subgroup_size: int) -> None:
        self._binary, self._integer, self._subgroup_size = code.binary, integer, subgroup_size

    def declare(self, instruction: Instruction) -> None:
        name, result, operands = instruction.name, instruction.result, instruction.operands
        stride = self._binary.decorations[result].get(Decoration.ARRAY_STRIDE)
        if name in ("OpTypeForwardPointer", "OpTypePointer"):
            pointer = self.setdefault(result or operands[0], Type(Form.POINTER, ADDRESS, 8, 8))
            if result:
                pointer.storage, pointer.element, pointer.stride = operands[0], self[operands[1]], stride or 0
        elif name in ("OpTypeBool", "OpTypeInt", "OpTypeFloat"):
            dtype = _scalar_type(instruction)
            self[result] = Type(
                Form.SCALAR, dtype, dtype.itemsize, dtype.itemsize, is_float=name == "OpTypeFloat"
            )
        elif name in ("OpTypeVector", "OpTypeMatrix"):
            self[result] = sequence(self[operands[0]], operands[1])
        elif name in ("OpTypeArray", "OpTypeRuntimeArray"):
            count = self._integer(operands[1]) if operands[1:] else None
            self[result] = sequence(self[operands[0]], count, stride)
        elif name == "OpTypeStruct":
            self[result] = self._struct(result, [self[member] for member in operands])
        elif name == "OpTypeCooperativeMatrixKHR":
            self[result] = self._cooperative_matrix(instruction)
        elif name in _OPAQUE:
            self[result] = Type(Form.OPAQUE)
        else:
            raise Unmodelled(instruction)

    def _struct(self, result: int, members: list[Type]) -> Type:
        offsets, end = [], 0
        for number, member in enumerate(members):
            decorations = self._binary.decorations[result, number]
            if Decoration.MATRIX_STRIDE in decorations:
                by_rows = Decoration.ROW_MAJOR in decorations
                members[number] = _with_matrix_stride(member, decorations[Decoration.MATRIX_STRIDE], by_rows)
            offsets.append(decorations.get(Decoration.OFFSET, round_up(end, member.alignment)))
            end = max(end, offsets[-1] + member.size)
        return Type(
            Form.STRUCT,
            size=end,
            alignment=max((member.alignment for member in members), default=1),
            members=tuple(members),
            offsets=tuple(offsets),
            names=tuple(self._binary.names.get((result, n), f"member{n}") for n in range(len(members))),
        )

    def _cooperative_matrix(self, instruction: Instruction) -> Type:
        scope, rows, columns, use = map(self._integer, instruction.operands[1:])
        if scope != SUBGROUP_SCOPE or rows * columns % self._subgroup_size:
            raise Unmodelled(instruction, f"unless a subgroup of {self._subgroup_size} shares it evenly")
        share = sequence(self[instruction.operands[0]], rows * columns // self._subgroup_size)
        return replace(share, fragment=Fragment(rows, columns, use))


def _scalar_type(instruction: Instruction) -> np.dtype:
    if instruction.name == "OpTypeBool":
        return np.dtype(bool)
    width, *rest = instruction.operands
    if instruction.name == "OpTypeInt":
        return np.dtype(f"int{width}" if rest[0] else f"uint{width}")
    if rest and rest[0] not in _FLOAT_ENCODINGS:
        raise Unmodelled(instruction, f"with the encoding {rest[0]}")
    return np.dtype(_FLOAT_ENCODINGS[rest[0]] if rest else f"float{width}")


def _with_matrix_stride(member: Type, stride: int, by_rows: bool) -> Type:
    """A matrix, or an array of them, takes its layout from the struct that holds it."""
    column = member.element
    if column.element.form is not Form.SCALAR:
        return replace(member, element=_with_matrix_stride(column, stride, by_rows))
    if by_rows:
        return replace(member, element=replace(column, stride=stride), stride=column.element.size)
    return replace(member, stride=stride)
