"""What an importer finds: a case for each distinct layer, and what it left out."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vkrun.host.text import one_line
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array, Spec
from vkrun.ops.registry import make_problem

_MOST_REASONS = 20
_MOST_EXAMPLES = 6


class LeftOutError(ProblemError):
    """Why a layer gives no case."""


@dataclass(frozen=True)
class Request:
    """The options of `vkrun import`."""

    source: Path
    name: str | None = None
    batch: int | None = None
    dims: Mapping[str, int] = field(default_factory=dict)
    weights: bool = False
    fuse: bool = True

    @property
    def prefix(self) -> str:
        """Of each case's name, so that the cases of several models can run together."""
        if self.name is not None or self.source.stem.lower() != "model":
            return self.name or self.source.stem
        # Hubs and servers call every file model.onnx, and tell them apart by a folder: bert/onnx/, bert/1/.
        folders = [folder.name for folder in self.source.parents]
        telling = [name for name in folders if not re.fullmatch(r"onnx|[0-9.]*", name)]
        return ".".join([self.source.stem, *telling[:1]])


@dataclass(frozen=True)
class Omission:
    place: str  # a node's name, or a line's number
    reason: str
    kind: str = ""  # a node's operator


@dataclass(frozen=True)
class Layer:
    op: str
    inputs: Mapping[str, Spec]
    attrs: Mapping[str, object] = field(default_factory=dict)
    weights: Mapping[str, Array] = field(default_factory=dict)  # the real values of some inputs, in any shape


@dataclass
class Layers:
    request: Request
    unit: str  # what the source is made of: "node" or "line"
    distinct: dict[str, Layer] = field(default_factory=dict)  # by the name of the case
    repeats: int = 0
    left_out: list[Omission] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)  # where the cases differ from the source
    _problems: set[str] = field(default_factory=set)
    _names: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, layer: Layer) -> None:
        """Raises ProblemError for a layer that vkrun would refuse, so what is written always loads."""
        problem = repr(make_problem(layer.op, layer.inputs, layer.attrs))
        if problem in self._problems:
            self.repeats += 1
            return
        self._problems.add(problem)
        unique = name = one_line(f"{self.request.prefix}.{name}")
        while unique in self.distinct:
            self._names[name] += 1
            unique = f"{name}-{self._names[name] + 1}"
        self.distinct[unique] = layer

    def each_left_out(self) -> Iterator[str]:
        return (self._describe([omission]) for omission in self.left_out)

    def left_out_by_reason(self) -> Iterator[str]:
        """The commonest first. Reasons that differ only in their sizes are one."""
        groups: dict[str, list[Omission]] = {}
        for omission in self.left_out:
            groups.setdefault(re.sub(r"\b[0-9][0-9, ]*", "", omission.reason), []).append(omission)
        ordered = sorted(groups.values(), key=len, reverse=True)
        yield from map(self._describe, ordered[:_MOST_REASONS])
        if rest := sum(map(len, ordered[_MOST_REASONS:])):
            yield f"left out {rest:,} more for other reasons, which --verbose lists"

    def _describe(self, group: Sequence[Omission]) -> str:
        first = group[0]
        if len(group) == 1:
            return (
                f"left out {self.unit} {first.place}{f' ({first.kind})' * bool(first.kind)}: {first.reason}"
            )
        kinds = Counter(omission.kind for omission in group if omission.kind).most_common()
        examples = [f"{count:,} {kind}" for kind, count in kinds] or [omission.place for omission in group]
        # Every kind of node is named, since one of them may be the layer that the user came for.
        shown = examples if kinds or len(examples) <= _MOST_EXAMPLES else [*examples[:_MOST_EXAMPLES], "..."]
        alike = all(omission.reason == first.reason for omission in group)
        reason = first.reason if alike else f"{first.reason}, and the like"
        return f"left out {len(group):,} {self.unit}s ({', '.join(shown)}): {reason}"


def per_axis(name: str, values: Sequence[object], default: object = None) -> dict[str, object]:
    """An attribute at its shortest: one integer if all axes agree, and nothing if that is the default."""
    if all(value == default for value in values):
        return {}
    alike = isinstance(values[0], int) and all(value == values[0] for value in values)
    return {name: values[0] if alike else list(values)}


def padding_of(before: Sequence[int], after: Sequence[int]) -> dict[str, object]:
    pairs = [list(pair) for pair in zip(before, after, strict=True)]
    return per_axis("padding", before if list(before) == list(after) else pairs, 0)
