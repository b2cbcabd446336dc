"""Reading an operation's attributes, as YAML or Python gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TypeGuard

import numpy as np

from vkrun.ir.errors import ProblemError, unknown
from vkrun.ir.problem import ELEMENT_LIMIT, check_type
from vkrun.ir.shown import shown


def is_list(value: object) -> TypeGuard[Sequence[object]]:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def refuse(name: str, message: str) -> ProblemError:
    return ProblemError(message, ("attrs", name))


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise refuse(name, f"{name} takes whole numbers, not {value!r}")
    number = int(value)
    if number < least:
        raise refuse(name, f"{name} must be at least {least}, not {number}")
    if number >= ELEMENT_LIMIT:
        raise refuse(name, f"{name} {number} is past the limit of 2^31 - 1")
    return number


def one_of(name: str, value: object, choices: Sequence[str]) -> str:
    word = str(value).strip().lower()
    if word not in choices:
        raise refuse(name, unknown(name, word, choices))
    return word


@dataclass(frozen=True)
class Attributes:
    """Typed access to the attributes given. None stands for one that is left out."""

    given: Mapping[str, object]

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            try:
                repr(value)  # as any later message will
            except ValueError:  # Python prints no integer of thousands of digits
                raise refuse(name, f"{name} is past the limit: {shown(value)}") from None

    def get(self, name: str, default: object = None) -> object:
        value = self.given.get(name)
        return default if value is None else value

    def choice(self, name: str, choices: Sequence[str]) -> str:
        """The first choice is the default."""
        return one_of(name, self.get(name, choices[0]), choices)

    def dtype(self, name: str, allowed: Sequence[str], subject: str) -> str:
        """The first type is the default."""
        value = self.get(name, allowed[0])
        dtype = str(getattr(value, "__name__", value)).strip().lower()  # np.float32 is a class
        check_type(f"{name} {subject}", dtype, allowed, ("attrs", name))
        return dtype

    def flag(self, name: str) -> bool:
        value = self.get(name, False)
        if not isinstance(value, bool | np.bool_):
            raise refuse(name, f"{name} must be true or false, not {value!r}")
        return bool(value)

    def per_axis(self, name: str, rank: int, default: object) -> tuple[int, ...]:
        value = self.get(name, default)
        if value is None:
            raise refuse(name, f"the attribute {name!r} is missing")
        values = value if is_list(value) else [value] * rank
        if len(values) != rank:
            raise refuse(name, f"{name} has {len(values)} values, but x has {rank} spatial axes")
        return tuple(whole_number(name, item, least=1) for item in values)
