"""A module's data types, with the offsets it gives them, and packing values into those."""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from vkrun.ir.dtypes import TYPES
from vkrun.ir.errors import ShaderError, unknown
from vkrun.ir.plan import round_up
from vkrun.ir.shown import shown
from vkrun.spirv.binary import Binary, Decoration, Op
from vkrun.spirv.constants import Constants
from vkrun.spirv.images import DIMENSIONALITIES, FORMATS, ImageType

# By struct's format letter.
_SCALAR_NAMES = {
    **{"b": "int8", "h": "int16", "i": "int32", "q": "int64"},
    **{"B": "uint8", "H": "uint16", "I": "uint32", "Q": "uint64"},
    **{"e": "float16", "f": "float32", "d": "float64"},
}
_LETTERS = {name: letter for letter, name in _SCALAR_NAMES.items()} | {"bool": "I", "address": "Q"}
_STORAGE_IMAGE = 2  # what OpTypeImage says under Sampled


@dataclass(frozen=True)
class Scalar:
    name: str  # as NumPy's, or "address"

    def __str__(self) -> str:
        return self.name

    @cached_property
    def size(self) -> int:
        return struct.calcsize("<" + _LETTERS[self.name])

    @property
    def is_float(self) -> bool:
        return self.name in TYPES and TYPES[self.name].is_float

    def pack(self, value: Any, subject: str) -> bytes:
        letter = _LETTERS[self.name]
        number = value if type(value) is int else self._number(value)
        try:
            if self.name != "bool" or number in (0, 1):
                return struct.pack("<" + letter, number)
        except (struct.error, OverflowError):
            pass
        row = TYPES.get(self.name)
        span = f" ({row.range[0]} to {row.range[1]})" if row and row.is_integer else ""
        raise ShaderError(f"{subject} is {self.name}{span}, which {shown(value)} does not fit")

    def unpack(self, bits: int) -> bool | int | float:
        number: int | float = struct.unpack("<" + _LETTERS[self.name], bits.to_bytes(self.size, "little"))[0]
        return bool(number) if self.name == "bool" else number

    def write(self, target: bytearray, offset: int, value: Any, subject: str) -> None:
        target[offset : offset + self.size] = self.pack(value, subject)

    @staticmethod
    def _number(value: Any) -> int | float | None:
        if isinstance(value, Integral | np.bool_):  # a bool in a block is a uint32
            return int(value)
        if not isinstance(value, Real):
            return None
        number = float(value)
        return int(number) if number.is_integer() and str(number) != "-0.0" else number


@dataclass(frozen=True)
class Series:
    """A vector, an array, or a matrix as the series of its columns."""

    element: "Type"
    length: int | None  # None: known at run time
    stride: int

    def __str__(self) -> str:
        base, bracket, inner = str(self.element).partition("[")
        return f"{base}[{self.length or ''}]{bracket}{inner}"

    @cached_property
    def size(self) -> int:
        # The columns of a row-major matrix interleave: there, one spans the whole.
        return max(self.length * self.stride, self.element.size) if self.length else 0

    def write(self, target: bytearray, offset: int, value: Any, subject: str) -> None:
        if not _is_list(value) or len(value) != self.length:
            raise ShaderError(f"{subject} is {self}, so it takes a list of {self.length}, not {value!r}")
        for index, item in enumerate(value):
            self.element.write(target, offset + index * self.stride, item, f"{subject}[{index}]")


@dataclass(frozen=True)
class Member:
    offset: int
    type: "Type"


@dataclass(frozen=True)
class Block:
    """A struct. A member whose name was stripped goes by its number."""

    name: str
    members: Mapping[str, Member]

    def __str__(self) -> str:
        return self.name or "struct"

    @cached_property
    def size(self) -> int:
        return max((member.offset + member.type.size for member in self.members.values()), default=0)

    def pack(self, values: Mapping[str, Any]) -> bytes:
        """Every member needs a value. The result is padded to whole words, as Vulkan wants it."""
        target = bytearray(round_up(self.size, 4))
        self.write(target, 0, values, str(self))
        return bytes(target)

    def write(self, target: bytearray, offset: int, value: Any, subject: str) -> None:
        if not isinstance(value, Mapping):
            raise ShaderError(f"{subject} is a struct of {', '.join(self.members)}, which {value!r} is not")
        if value.keys() != self.members.keys():
            for name in value.keys() - self.members.keys():
                raise ShaderError(unknown(f"member of {subject}", name, self.members))
            raise ShaderError(f"{subject} lacks {', '.join(n for n in self.members if n not in value)}")
        for name, member in self.members.items():
            member.type.write(target, offset + member.offset, value[name], f"{subject}.{name}")


@dataclass(frozen=True)
class Opaque:
    """A type that holds no plain numbers, as a sampler."""

    name: str
    size: int = 0

    def __str__(self) -> str:
        return self.name

    def write(self, target: bytearray, offset: int, value: Any, subject: str) -> None:
        raise ShaderError(f"{subject} is of the type {self.name}, which cannot be given a value")


Type = Scalar | Series | Block | ImageType | Opaque
SAMPLER, ADDRESS = Opaque("sampler"), Scalar("address")


def scalar_names(kind: Type) -> Iterator[str]:
    """Of the scalars in a type, through all its members and elements."""
    if isinstance(kind, Block):
        for member in kind.members.values():
            yield from scalar_names(member.type)
    elif isinstance(kind, Series):
        yield from scalar_names(kind.element)
    elif isinstance(kind, Scalar):
        yield kind.name


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


class Types:
    """Builds types as one specialization makes them. What has no offsets of its own is packed tight."""

    def __init__(self, binary: Binary, constants: Constants) -> None:
        self._binary = binary
        self._constants = constants

    def of_variable(self, variable: int) -> Type:
        return self.build(self._binary.variables[variable][0])

    def build(self, type_id: int, member_decorations: Mapping[int, int] | None = None) -> Type:
        opcode, operands = self._binary.types.get(type_id, (0, ()))
        match opcode:
            case Op.TYPE_BOOL:
                return Scalar("bool")
            case Op.TYPE_POINTER:
                return ADDRESS
            case Op.TYPE_INT:
                return self._scalar("int" if operands[1] else "uint", operands[0])
            case Op.TYPE_FLOAT:
                return self._scalar("float" if len(operands) == 1 else "encoded float", operands[0])
            case Op.TYPE_VECTOR:
                component = self.build(operands[0])
                return Series(component, operands[1], component.size)
            case Op.TYPE_MATRIX:
                return self._matrix(operands[0], operands[1], member_decorations or {})
            case Op.TYPE_ARRAY | Op.TYPE_RUNTIME_ARRAY:
                element = self.build(operands[0], member_decorations)
                stride = self._binary.decorations[type_id].get(Decoration.ARRAY_STRIDE, element.size)
                length = self._constants.integer(operands[1]) if opcode == Op.TYPE_ARRAY else None
                if length is not None and length < 1:
                    raise ShaderError(f"with these constants, an array of {element} has the length {length}")
                return Series(element, length, stride)
            case Op.TYPE_STRUCT:
                return self._struct(type_id, operands)
            case Op.TYPE_IMAGE:
                return self._image(operands)
            case Op.TYPE_SAMPLED_IMAGE:
                return replace(self._image(self._binary.types[operands[0]][1]), has_sampler=True)
            case Op.TYPE_SAMPLER:
                return SAMPLER
        return Opaque("opaque object")

    def _image(self, operands: tuple[int, ...]) -> ImageType:
        component, dimensionality, _, arrayed, multisampled, use, texel_format = operands[:7]
        return ImageType(
            component=str(self.build(component)),
            dimensionality=DIMENSIONALITIES[dimensionality],
            arrayed=bool(arrayed),
            multisampled=bool(multisampled),
            storage=use == _STORAGE_IMAGE,
            format=FORMATS[texel_format],
        )

    @staticmethod
    def _scalar(kind: str, bits: int) -> Type:
        name = f"{kind}{bits}"
        return Scalar(name) if name in _LETTERS else Opaque(name, bits // 8)

    def _matrix(self, column_id: int, columns: int, decorations: Mapping[int, int]) -> Series:
        component_id, rows = self._binary.types[column_id][1]
        component = self.build(component_id)
        stride = decorations.get(Decoration.MATRIX_STRIDE, rows * component.size)
        down, across = (
            (stride, component.size) if Decoration.ROW_MAJOR in decorations else (component.size, stride)
        )
        return Series(Series(component, rows, down), columns, across)

    def _struct(self, type_id: int, member_ids: tuple[int, ...]) -> Block:
        members, end = {}, 0
        for number, member_id in enumerate(member_ids):
            decorations = self._binary.decorations[type_id, number]
            member = Member(decorations.get(Decoration.OFFSET, end), self.build(member_id, decorations))
            members[self._binary.names.get((type_id, number)) or str(number)] = member
            end = member.offset + member.type.size
        name, wrapped = self._binary.names.get(type_id, ""), members.get("0")
        # naga wraps a struct in a block with no names, which no member's name should have to mention.
        inner = wrapped.type if wrapped and wrapped.offset == 0 and len(members) == 1 else None
        return inner if not name and isinstance(inner, Block) and inner.name else Block(name, members)
