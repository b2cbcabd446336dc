"""Integers that a case gives may be indices, lengths or offsets. Random ones would be none of these."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vkrun.check.fuzz.told import Axis
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.data import generator, materialize
from vkrun.frontends.cases.running import tensor_specs
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.chooser import Document
from vkrun.numerics.fills import BETWEEN, RangedFill, read_ranged_fill


class GivenIntegers:
    """For a shader with a Python reference. Those that may point into another tensor are kept as they are."""

    def __init__(self, case: Case) -> None:
        self._case, self._specs = case, tensor_specs(case)
        self._values = {
            name: materialize(source, generator(0, "", name)).astype(np.int64)
            for name, source in case.inputs.items()
            if type_of(source.spec.dtype).is_integer and source.spec.size and not case.problem
            if source.data is not None or source.file is not None
        }
        self.kept: set[str] = set()
        self.fixed: set[Axis] = set()
        self.least: dict[Axis, int] = {}  # the size below which an axis would lose an element that is indexed
        for name, values in self._values.items():
            if targets := self._targets(name, int(np.abs(values).max())):
                self.kept.add(name)
                self._keep_least(targets)
                self.fixed |= {(name, number) for number in range(values.ndim)}
                # Offsets end at the size of what they divide.
                self.fixed |= {axis for axis in targets if self._size(axis) == values.max()}
        for name, source in case.inputs.items():
            fill = read_ranged_fill(source.fill)
            if fill and fill.kind == BETWEEN and type_of(source.spec.dtype).is_integer and not case.problem:
                self._keep_least(self._targets(name, int(fill.numbers[1])))

    def _keep_least(self, targets: Mapping[Axis, int]) -> None:
        self.least |= {axis: max(size, self.least.get(axis, 0)) for axis, size in targets.items()}

    def filled_in(self, inputs: Mapping[str, Document]) -> dict[str, Document]:
        """The tensors of a random problem, with the given integers or with others of their range."""
        return {
            name: tensor | self._keys(name, tensor["shape"]) if name in self._values else tensor
            for name, tensor in inputs.items()
        }

    def _keys(self, name: str, shape: list[int | str]) -> Document:
        source, values = self._case.inputs[name], self._values[name]
        if name not in self.kept:
            return {"fill": _fill_like(values)}
        if tuple(shape) == values.shape and source.file:
            return {"file": str(Path(source.file).resolve())} | ({"key": source.key} if source.key else {})
        is_resized = all(isinstance(size, int) for size in shape)  # where `fuzz` lists one of its axes
        return {"data": (np.resize(values, list(map(int, shape))) if is_resized else values).tolist()}

    def _size(self, axis: Axis) -> int:
        return self._specs[axis[0]].shape[axis[1]]

    def _targets(self, name: str, most: int) -> dict[Axis, int]:
        """The axes that it may index, or all those of a tensor that it may index flat."""
        targets: dict[Axis, int] = {}
        for other, spec in self._specs.items():
            is_result = other not in self._case.inputs and spec.shape == self._specs[name].shape
            if other != name and not is_result and spec.size >= most:
                axes = {(other, number): size for number, size in enumerate(spec.shape)}
                targets |= {axis: min(size, most + 1) for axis, size in axes.items() if size >= most} or axes
        return targets


def _fill_like(values: Array) -> str | int:
    least, most = int(values.min()), int(values.max())
    return least if least == most else str(RangedFill(BETWEEN, (least, most)))
