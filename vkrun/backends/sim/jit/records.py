"""Structures that Python and the machine code both read. A field is a word of 8 bytes, or a row of them."""

import ctypes
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Generic, Self, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

T = TypeVar("T")
WORD = 8
FIXED = "fixed"  # in Annotated: the field does not change while an invocation runs
Fixed = Annotated[int, FIXED]


class Table(Generic[T]):
    """The address of a row of words. As `Annotated[Table[T], length]`, the row lies in the record itself."""

    def __init__(self, address: int, element: Any) -> None:
        self.address, self._element = address, element

    @classmethod
    def at(cls, address: int) -> "Table[Any]":
        return cls(address, int)

    def __getitem__(self, index: int) -> T:
        item: T = _from_word(self._word(index).value, self._element)
        return item

    def __setitem__(self, index: int, item: T) -> None:
        self._word(index).value = item.address if isinstance(item, Record | Table) else item

    def _word(self, index: int) -> Any:
        return ctypes.c_int64.from_address(self.address + WORD * index)


@dataclass(frozen=True)
class Field:
    offset: int
    type: Any
    inline: bool
    fixed: bool


class Record:
    """One that Python makes owns its memory, and keeps alive the arrays and records that it is given."""

    address: int
    _held: dict[str, Any]

    def __init__(self, **values: Any) -> None:
        words = (ctypes.c_int64 * (size_of(type(self)) // WORD))()
        vars(self).update(address=ctypes.addressof(words), _held={"": words})
        self.set(**values)

    @classmethod
    def at(cls, address: int) -> Self:
        """The record at an address. That at 0 stands for none, and is false."""
        record = cls.__new__(cls)
        vars(record).update(address=address, _held={})
        return record

    def copy(self) -> Self:
        record = type(self)()
        ctypes.memmove(record.address, self.address, size_of(type(self)))
        return record

    def set(self, **values: Any) -> None:
        """An array or a list of records goes in as its address, and None as 0."""
        fields = fields_of(type(self))
        for name, value in values.items():
            word = value if isinstance(value, int) else self._hold(name, value)
            ctypes.c_int64.from_address(self.address + fields[name].offset).value = word

    def _hold(self, name: str, value: Any) -> int:
        held = np.array([each.address for each in value], np.int64) if isinstance(value, list) else value
        self._held[name] = value, held
        if isinstance(held, np.ndarray):
            return held.ctypes.data
        return held.address if isinstance(held, Record) else int(held or 0)

    def __setattr__(self, name: str, value: Any) -> None:
        self.set(**{name: value})

    def __getattr__(self, name: str) -> Any:
        if name not in fields_of(type(self)):
            raise AttributeError(name)
        field = fields_of(type(self))[name]
        address = self.address + field.offset
        return _from_word(address if field.inline else ctypes.c_int64.from_address(address).value, field.type)

    def __bool__(self) -> bool:
        return self.address != 0


def fields_of(record: type) -> dict[str, Field]:
    return _layout(record)[0]


def size_of(record: type) -> int:
    return _layout(record)[1]


@cache
def _layout(record: type) -> tuple[dict[str, Field], int]:
    fields, size = {}, 0
    for name, hint in get_type_hints(record, include_extras=True).items():
        if name not in Record.__annotations__:
            type_, note = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
            fields[name] = Field(size, type_, isinstance(note, int), note == FIXED)
            size += WORD * (note if isinstance(note, int) else 1)
    return fields, size


def _from_word(word: int, type_: Any) -> Any:
    if get_origin(type_) is Table:
        return Table(word, get_args(type_)[0])
    return type_.at(word) if issubclass(type_, Record) else word
