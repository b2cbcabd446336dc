"""A module's types once it is specialized, and how each lies in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

from vkrun.backends.sim.jit.builder import DOUBLE, FLOAT, POINTER
from vkrun.backends.sim.runtime.floats import EXPONENT_SHIFT, FINITE, HALF, SINGLE
from vkrun.backends.sim.runtime.state import MOST_SCALARS
from vkrun.backends.sim.sites import Unmodelled
from vkrun.ir.plan import round_up
from vkrun.spirv.binary import Decoration, Storage
from vkrun.spirv.code import SUBGROUP_SCOPE, Code, Instruction

_FORMS = {16: HALF, 32: SINGLE, 64: 0}
_ENCODED_FORMS = {
    0: 8 << EXPONENT_SHIFT | 7,
    4214: FINITE | 4 << EXPONENT_SHIFT | 3,
    4215: 5 << EXPONENT_SHIFT | 2,
}
_HANDLES = ("OpTypeImage", "OpTypeSampler", "OpTypeSampledImage")
_MOST_MATRIX_ELEMENTS = 1 << 16


@dataclass(frozen=True)
class Number:
    """A float that is narrower than 32 bits is held as its bits."""

    width: int
    held_as: str  # a type of LLVM
    is_real: bool = False
    signed: bool = False
    form: int = 0  # of a float, as runtime/floats.py has it

    @property
    def size(self) -> int:
        return max(self.width // 8, 1)


def integer(width: int, signed: bool = False) -> Number:
    return Number(width, f"i{width}", signed=signed)


def real(width: int, form: int | None = None) -> Number:
    held_as = {32: FLOAT, 64: DOUBLE}.get(width, f"i{width}")
    return Number(width, held_as, True, form=_FORMS[width] if form is None else form)


class Form(Enum):
    SCALAR = auto()  # also a device address
    POINTER = auto()
    SEQUENCE = auto()  # a vector, a matrix, an array, or an invocation's share of a cooperative matrix
    STRUCT = auto()


@dataclass(frozen=True)
class Fragment:
    """The shape of a cooperative matrix."""

    rows: int
    columns: int
    use: int  # 0 for the left factor, 1 for the right one, 2 for the sum


@dataclass(eq=False)
class Type:
    form: Form
    number: Any = None  # a Number: of the scalars inside, if they are all alike
    size: int = 0  # in bytes
    alignment: int = 1
    element: Any = None  # a Type: of a sequence
    count: int | None = None  # None for a runtime array
    stride: int = 0
    members: tuple["Type", ...] = ()
    offsets: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    coherent: tuple[bool, ...] = ()
    storage: int | None = None  # of a pointer
    pointee: int = 0  # its id, unless the pointer is untyped
    fragment: Fragment | None = None

    @property
    def parts(self) -> tuple["Type", ...]:
        return (self.element,) * (self.count or 0) if self.form is Form.SEQUENCE else self.members

    @property
    def is_composite(self) -> bool:
        return self.form in (Form.SEQUENCE, Form.STRUCT)

    @cached_property
    def leaf_count(self) -> int:
        if self.form is Form.SEQUENCE:
            return (self.count or 0) * int(self.element.leaf_count)
        return sum(member.leaf_count for member in self.members) if self.is_composite else 1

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
    def runs(self) -> list[tuple[int, list[Number]]]:
        """Leaves of one size that lie side by side move in one access. Each run has its offset."""
        runs, end = list[tuple[int, list[Number]]](), None
        for at, leaf in self.leaves:
            if at != end or runs[-1][1][0].size != leaf.size or len(runs[-1][1]) == MOST_SCALARS:
                runs.append((at, []))
            runs[-1][1].append(leaf.number)
            end = at + leaf.size
        return runs

    def assemble(self, scalars: Iterator[Any]) -> Any:
        """A value from its leaves."""
        if self.is_composite:
            return tuple(part.assemble(scalars) for part in self.parts)
        return next(scalars)


def scalar(number: Number) -> Type:
    return Type(Form.SCALAR, number, number.size, number.size)


def sequence(element: Type, count: int | None, stride: int | None = None) -> Type:
    stride = stride or round_up(element.size, element.alignment) or 1
    size = stride * (count or 0)
    return Type(Form.SEQUENCE, element.number, size, element.alignment, element, count, stride)


HANDLE = sequence(scalar(Number(64, POINTER)), 2)  # the Textures of an image and of its sampler


class Types(dict[int, Type]):
    """By id, each made when it is first asked for. `value_of` gives an integer constant."""

    def __init__(self, code: Code, value_of: Callable[[int], int], subgroup_size: int) -> None:
        self._code, self._value_of, self._subgroup_size = code, value_of, subgroup_size

    def __missing__(self, type_id: int) -> Type:
        self[type_id] = self._build(self._code.definitions[type_id])
        return self[type_id]

    def _build(self, instruction: Instruction) -> Type:
        name, operands = instruction.name, instruction.operands
        stride = self._code.binary.decorations[instruction.result].get(Decoration.ARRAY_STRIDE)
        if name in ("OpTypePointer", "OpTypeUntypedPointerKHR"):
            storage, pointee = (*operands, 0)[:2]
            form = Form.SCALAR if storage == Storage.PHYSICAL else Form.POINTER
            return replace(
                scalar(integer(64)), form=form, stride=stride or 0, storage=storage, pointee=pointee
            )
        if name in ("OpTypeBool", "OpTypeInt", "OpTypeFloat"):
            return scalar(_number(instruction))
        if name in ("OpTypeVector", "OpTypeMatrix"):
            return sequence(self[operands[0]], operands[1])
        if name in ("OpTypeArray", "OpTypeRuntimeArray"):
            return sequence(self[operands[0]], self._value_of(operands[1]) if operands[1:] else None, stride)
        if name == "OpTypeStruct":
            return self._struct(instruction.result, [self[member] for member in operands])
        if name == "OpTypeCooperativeMatrixKHR":
            return self._cooperative_matrix(instruction)
        if name in _HANDLES:
            return HANDLE
        raise Unmodelled(instruction)

    def _struct(self, result: int, members: list[Type]) -> Type:
        binary, offsets, end = self._code.binary, [], 0
        marks = [binary.decorations[result, number] for number in range(len(members))]
        for number, (member, decorations) in enumerate(zip(members, marks, strict=True)):
            if Decoration.MATRIX_STRIDE in decorations:
                by_rows = Decoration.ROW_MAJOR in decorations
                members[number] = _with_matrix_stride(member, decorations[Decoration.MATRIX_STRIDE], by_rows)
            offsets.append(decorations.get(Decoration.OFFSET, round_up(end, member.alignment)))
            end = max(end, offsets[-1] + members[number].size)
        return Type(
            Form.STRUCT,
            size=end,
            alignment=max((member.alignment for member in members), default=1),
            members=tuple(members),
            offsets=tuple(offsets),
            names=tuple(binary.names.get((result, n), f"member{n}") for n in range(len(members))),
            coherent=tuple(Decoration.COHERENT in each or Decoration.VOLATILE in each for each in marks),
        )

    def _cooperative_matrix(self, instruction: Instruction) -> Type:
        scope, rows, columns, use = map(self._value_of, instruction.operands[1:])
        elements = rows * columns
        if (
            scope != SUBGROUP_SCOPE
            or elements % self._subgroup_size
            or not 0 < elements <= _MOST_MATRIX_ELEMENTS
        ):
            raise Unmodelled(instruction, f"unless a subgroup of {self._subgroup_size} shares it evenly")
        share = sequence(self[instruction.operands[0]], elements // self._subgroup_size)
        return replace(share, fragment=Fragment(rows, columns, use))


def _number(instruction: Instruction) -> Number:
    if instruction.name == "OpTypeBool":
        return integer(1)
    width, *rest = instruction.operands
    if width not in (8, 16, 32, 64):
        raise Unmodelled(instruction, f"of {width} bits")
    if instruction.name == "OpTypeInt":
        return integer(width, bool(rest[0]))
    if rest and rest[0] not in _ENCODED_FORMS:
        raise Unmodelled(instruction, f"with the encoding {rest[0]}")
    return real(width, _ENCODED_FORMS[rest[0]] if rest else None)


def _with_matrix_stride(member: Type, stride: int, by_rows: bool) -> Type:
    """A matrix, or an array of them, takes its layout from the struct that holds it."""
    column = member.element
    if column.element.form is not Form.SCALAR:
        return replace(member, element=_with_matrix_stride(column, stride, by_rows))
    if by_rows:
        rows = replace(column, stride=stride)
        return replace(member, element=rows, stride=column.element.size, size=stride * column.count)
    return replace(member, stride=stride, size=stride * (member.count or 0))
