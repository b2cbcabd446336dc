"""What an importer finds: a case for each distinct layer, and what it left out."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from vkrun.cases.write import write_cases
from vkrun.core.errors import ProblemError
from vkrun.core.plan import Array, Spec
from vkrun.core.registry import make_problem
from vkrun.files import write_atomically
from vkrun.text import one_line


class LeftOutError(ProblemError):
    """Why a layer gives no case."""


@dataclass(frozen=True)
class Layer:
    op: str
    inputs: Mapping[str, Spec]
    attrs: Mapping[str, object] = field(default_factory=dict)
    weights: Mapping[str, Array] = field(default_factory=dict)  # the real values of some inputs


@dataclass
class Layers:
    source: Path
    distinct: dict[str, Layer] = field(default_factory=dict)  # by the name of the case
    repeats: int = 0
    left_out: list[tuple[str, str]] = field(default_factory=list)  # what, and why
    _problems: set[str] = field(default_factory=set)
    _names: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, layer: Layer) -> None:
        """Raises ProblemError for a layer that vkrun would refuse, so what is written always loads."""
        problem = repr(make_problem(layer.op, layer.inputs, layer.attrs))
        if problem in self._problems:
            self.repeats += 1
            return
        self._problems.add(problem)
        # With the file's name in front, the cases of several models can run together.
        unique = name = one_line(f"{self.source.stem}.{name}")
        while unique in self.distinct:
            self._names[name] += 1
            unique = f"{name}-{self._names[name] + 1}"
        self.distinct[unique] = layer

    def write(self, path: Path) -> None:
        """Weights go into one archive beside the case file."""
        archive = weights_file(path)
        arrays: dict[str, Any] = {}
        documents = []
        for number, (name, layer) in enumerate(self.distinct.items()):
            dtype = next(iter(layer.inputs.values())).dtype
            inputs: dict[str, dict[str, object]] = {}
            for tensor, spec in layer.inputs.items():
                inputs[tensor] = {"shape": spec.shape} | (
                    {"dtype": spec.dtype} if spec.dtype != dtype else {}
                )
                if tensor in layer.weights:
                    key = f"{tensor}{number}"
                    arrays[key] = layer.weights[tensor]
                    inputs[tensor] |= {"file": archive.name.replace("$", "$$"), "key": key}
            document = {"name": name, "op": layer.op, "dtype": dtype, "inputs": inputs, "attrs": layer.attrs}
            documents.append({key: value for key, value in document.items() if value})
        if arrays:
            content = io.BytesIO()
            np.savez(content, **arrays)
            write_atomically(archive, content.getvalue())
        write_cases(
            path, documents, f"The distinct layers of {one_line(self.source.name)}, from vkrun import."
        )


def weights_file(cases: Path) -> Path:
    return cases.with_name(f"{cases.stem}.weights.npz")


def per_axis(name: str, values: Sequence[object], default: object = None) -> dict[str, object]:
    """An attribute at its shortest: one integer if all axes agree, and nothing if that is the default."""
    if all(value == default for value in values):
        return {}
    alike = isinstance(values[0], int) and all(value == values[0] for value in values)
    return {name: values[0] if alike else list(values)}
