"""What a case says about one dispatch of a user's shader."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from vkrun.ir.findings import Finding
from vkrun.ir.plan import Sampler
from vkrun.spirv.source import Source

DEFAULT_SUBGROUP_SIZES = (8, 16, 32, 64)


@dataclass(frozen=True)
class Waiver:
    """A kind of finding that the case accepts: anywhere, in one file, or at one line of it."""

    kind: str
    file: str | None = None  # its name, or the end of its path
    line: int | None = None

    def covers(self, finding: Finding) -> bool:
        ending = tuple(part for part in PurePath(self.file or "").parts if part != "..")
        in_file = not ending or PurePath(finding.file or "").parts[-len(ending) :] == ending
        return finding.kind == self.kind and in_file and self.line in (None, finding.line)


@dataclass(frozen=True)
class Bound:
    """What stands behind one descriptor."""

    tensors: tuple[str, ...] = ()  # one; an input and an output, in place; or none, for a dummy
    offset: int | str = 0  # in bytes
    size: int | str | None = None
    mips: tuple[str, ...] = ()  # the levels after the first
    members: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of its structs, with their tensors


@dataclass(frozen=True)
class Step:
    """Wherever a value is text, it is an expression."""

    source: Source
    grid: tuple[int | str, ...]
    in_threads: bool  # else the grid counts workgroups
    constants: Mapping[str, Any] = field(default_factory=dict)
    push: Mapping[str, Any] | list[Any] = field(default_factory=dict)
    push_default: Any = None
    bind: Mapping[str, tuple[Bound, ...]] = field(default_factory=dict)
    addresses: Mapping[str, Mapping[int, str]] = field(default_factory=dict)  # by tensor, and byte in it
    formats: Mapping[str, str] = field(default_factory=dict)  # by tensor
    samplers: Mapping[str, Sampler] = field(default_factory=dict)
    requires: tuple[str, ...] = ()
    subgroup_size: int | None = None
    subgroup_sizes: tuple[int, ...] = DEFAULT_SUBGROUP_SIZES  # those that the shader is meant for
    device_subgroup_size: int = 32  # what it gets if it requires none; set once the device is known
    allow: tuple[Waiver, ...] = ()


def expressions_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from expressions_in(item)
