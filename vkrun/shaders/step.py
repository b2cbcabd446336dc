"""What a case says about one dispatch of a user's shader."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from vkrun.spirv.glslang import Source


@dataclass(frozen=True)
class Step:
    """Wherever a value is text, it is an expression."""

    source: Source
    grid: tuple[int | str, ...]
    in_threads: bool  # else the grid counts workgroups
    constants: Mapping[str, Any] = field(default_factory=dict)
    push: Mapping[str, Any] | list[Any] = field(default_factory=dict)
    push_default: Any = None
    bind: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # to no tensor: a dummy
    requires: tuple[str, ...] = ()
    subgroup_size: int | None = None


def expressions_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from expressions_in(item)
