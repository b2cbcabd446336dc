"""One node as its converter sees it. Whatever the converter does not ask for is refused, never ignored."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vkrun.frontends.onnx.model import OnnxNode, OnnxTensor, attribute_value
from vkrun.frontends.onnx.reading import BROADCAST_OPSET
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array
from vkrun.ops.passes.values import Value, constant, view

Converter = Callable[["Site"], Value | Sequence[Value]]


class Attributes(Mapping[str, Any]):
    """Notes which are read."""

    def __init__(self, node: OnnxNode) -> None:
        self._values = {each.name: attribute_value(each) for each in node.proto.attribute}
        self.unread = dict(self._values)

    def __getitem__(self, name: str) -> Any:
        self.unread.pop(name, None)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


@dataclass(frozen=True)
class Site:
    kind: str
    operands: Sequence[Value | None]  # None for an optional one that is absent
    outputs: Sequence[OnnxTensor]
    attributes: Attributes
    opset: int
    read: set[int] = field(default_factory=set)  # the places of those that were asked for

    def optional(self, place: int) -> Value | None:
        self.read.add(place)
        return self.operands[place] if place < len(self.operands) else None

    def value(self, place: int = 0) -> Value:
        if (value := self.optional(place)) is None:
            raise ProblemError("it lacks an input")
        return value

    def values(self) -> list[Value]:
        """As NumPy broadcasts them. In old opsets an operand starts at an axis, and a slope at axis 1."""
        values = [self.value(place) for place in range(len(self.operands))]
        if self.opset < BROADCAST_OPSET and (self.flag("broadcast") or self.kind == "PRelu"):
            x, other = values
            if "axis" in self.attributes or (self.kind == "PRelu" and other.rank == 1):
                return [x, view(other, (*other.shape, *[1] * (x.rank - self.axis(1) - other.rank)))]
        return values

    def fixed(self, place: int, name: str) -> Array | None:
        """An input that must not depend on the values of the model's inputs. None if it is absent."""
        value = self.optional(place)
        if value and value.array is None:
            raise ProblemError(f"its input {name} must be a constant, but depends on the values of an input")
        return value.array if value else None

    def sizes(self, name: str, place: int) -> list[int] | None:
        """Whole numbers that are an attribute in some opsets, and an input in others."""
        given = self.fixed(place, name)
        given = self.attributes.get(name) if given is None else given
        return None if given is None else [int(number) for number in np.ravel(given)]

    def integers(self, name: str, count: int | None = None, default: int = 0) -> list[int]:
        values = self.attributes.get(name) or [default] * (count or 0)
        if not isinstance(values, list | tuple) or not all(isinstance(value, int) for value in values):
            raise ProblemError(f"{name} is not a list of integers")
        if count is not None and len(values) != count:
            raise ProblemError(f"{name} has {len(values)} values, not {count}")
        return list(values)

    def number(self, name: str, default: float) -> float:
        if not isinstance(value := self.attributes.get(name, default), int | float):
            raise ProblemError(f"{name} is not a number")
        return value

    def axis(self, default: int) -> int:
        return axes_within([int(self.number("axis", default))], self.value().rank)[0]

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.number(name, default))

    def ignore(self, *names: str, inputs: Collection[int] = ()) -> None:
        """These make no difference to the result."""
        self.read.update(inputs)
        for name in names:
            self.attributes.get(name)


def axes_within(axes: Sequence[int], rank: int) -> list[int]:
    if any(not -rank <= axis < rank for axis in axes):
        raise ProblemError(f"it names the axes {list(axes)} of a tensor that has {rank}")
    return [axis % rank for axis in axes]


def like(value: Value, numbers: object) -> Value:
    """A constant of the value's type."""
    return constant(np.asarray(numbers, value.dtype))
