"""Random shapes for a shader whose sizes have no names: it has no op, or one that broadcasts."""

import math
from collections.abc import Iterator

from vkrun.check.fuzz.indices import GivenIntegers
from vkrun.check.fuzz.landmarks import landmarks
from vkrun.check.fuzz.told import Axis, Told, size_calls
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import setup_of, tensor_specs
from vkrun.numerics.chooser import FAR_BUDGET, Document, Freedom, Pick, Resizer

NEVER_DRAWN = "may vary, but no other value came up within `requires` and `fuzz`"
_BUDGETS = (2**4, 2**7, 2**10, 2**13, FAR_BUDGET)


def axis_name(tensor: str, axis: int) -> str:
    return f"dim({tensor}, {axis})"


class FreeAxes:
    """Axes change together in groups: those that broadcast together, or with no op those of one size."""

    def __init__(self, case: Case, told: Told, integers: GivenIntegers) -> None:
        self._case, self._told, self._setup, self._specs = case, told, setup_of(case), tensor_specs(case)
        written = self._setup.written
        tensors = {**written["inputs"], **written["scratch"], **({} if case.problem else written["outputs"])}
        # With their expressions, where they have any.
        self._sizes: dict[Axis, int | str] = {
            (name, number): size
            for name, spec in self._specs.items()
            for number, size in enumerate(tensors.get(name, {}).get("shape", spec.shape))
        }
        self._listed = {
            axis: self._setup.fuzz[axis_name(*axis)]
            for axis in self._sizes
            if axis_name(*axis) in self._setup.fuzz
        }
        self._stretchable = self._told_of_every_input()
        groups = {self._group(axis) for axis in self._told_axes()} | self._stretchable.keys()
        groups -= {self._group(axis) for axis in told.texel_axes if case.problem}
        self._integers, self._landmarks = integers, landmarks(case)
        self._pinned = {self._group(axis) for axis in integers.fixed} - set(map(self._group, self._listed))
        groups -= self._pinned
        self._groups = [
            group for group in dict.fromkeys(map(self._group, reversed(self._sizes))) if group in groups
        ]

    def draw(self, pick: Pick) -> Document:
        ranges = {self._group(axis): span for axis, span in self._listed.items()}
        resizer = Resizer(pick, _BUDGETS, Freedom(ranges=ranges, landmarks=self._landmarks))
        resizer.left = max(resizer.left // self._fixed_share(), min(resizer.left, 64))
        sizes = dict(self._sizes)
        lead = 1 if resizer.reaches else 1.3  # a large problem has room for two long axes
        for number, group in enumerate(self._groups):
            size = resizer.size_of({group: 1}, min(1, lead / (len(self._groups) - number)))
            size = max(
                size, *(n for axis, n in self._integers.least.items() if self._group(axis) == group), 0
            )
            sizes |= {axis: size for axis in sizes if self._varies(axis) and self._group(axis) == group}
            if operands := self._stretchable.get(group):
                as_written = [axis for axis in operands if self._sizes[axis] == 1][: len(operands) - 1]
                stretched = resizer.pick([as_written, [], *([axis] for axis in operands)])
                sizes |= {axis: 1 if axis in stretched else size for axis in operands}
        shapes = {
            name: [sizes[name, n] for n in range(len(spec.shape))] for name, spec in self._specs.items()
        }
        scratch = self._setup.written["scratch"]
        return {
            "inputs": self._integers.filled_in(self._case.inputs_shaped(shapes)),
            "scratch": {name: tensor | {"shape": shapes[name]} for name, tensor in scratch.items()},
            "outputs": {}
            if self._case.problem
            else {name: {"shape": shapes[name]} for name in self._setup.outputs},
        }

    def why_fixed(self, name: str) -> str:
        (axis,) = (axis for axis in self._sizes if axis_name(*axis) == name)
        if axis in self._told.texel_axes:
            return "the channels of an image"
        if self._group(axis) in self._pinned:
            return "the indices that the case gives depend on it"
        if isinstance(self._sizes[axis], str) or self._varies(axis):
            return NEVER_DRAWN
        if self._sizes[axis] == 1 and self._group(axis) in self._groups:
            return "broadcast, and the shader is not given both shapes"
        return (
            "of size 1, which may mean a broadcast" if axis in self._told.dims else "not given to the shader"
        )

    def _group(self, axis: Axis) -> str:
        tensor, number = axis
        if self._case.problem:
            return f"axis {number - len(self._specs[tensor].shape)}"
        # Axes of one size part ways only where `fuzz` gives them different ranges.
        alike = [other for other in self._listed if self._sizes[other] == self._sizes[axis]]
        leader = max(alike, key=lambda other: (other == axis, other[1] == number), default=axis)
        return f"size {self._sizes[axis]} in {self._listed.get(leader)}"

    def _may_vary(self, axis: Axis) -> bool:
        """An axis of size 1 may be broadcast, so it stays unless it is listed."""
        size = self._sizes[axis]
        return (
            isinstance(size, int)
            and (size != 1 or axis in self._listed)
            and axis not in self._told.texel_axes
        )

    def _varies(self, axis: Axis) -> bool:
        return self._may_vary(axis) and self._group(axis) in self._groups

    def _told_axes(self) -> Iterator[Axis]:
        problem = self._case.problem
        is_flat = problem and len({spec.shape for spec in problem.inputs.values() if spec.size > 1}) == 1
        calls = [*self._told.calls, *(("dim", *axis) for axis in self._listed)]
        for function, tensor, number in calls:  # it grows, as an axis that is an expression leads to others
            axes = [
                a
                for a in self._sizes
                if a[0] == tensor and (self._may_vary(a) or isinstance(self._sizes[a], str))
            ]
            if function == "numel":
                axes = axes if is_flat else axes[:1]
            else:  # a stride tells the size of the next axis
                axes = [axis for axis in axes if axis[1] == number + (function == "stride")]
            for axis in axes:
                if isinstance(size := self._sizes[axis], str):
                    calls += [call for call in size_calls(size, self._specs) if call not in calls]
                else:
                    yield axis

    def _told_of_every_input(self) -> dict[str, list[Axis]]:
        """The groups in which the shader can tell which operand is broadcast, with their operands' axes."""
        groups: dict[str, list[Axis]] = {}
        for axis in sorted(self._told.dims - self._told.texel_axes) if self._case.problem else ():
            if axis[0] in self._case.inputs and isinstance(self._sizes[axis], int):
                groups.setdefault(self._group(axis), []).append(axis)
        return {group: axes for group, axes in groups.items() if len(axes) == len(self._case.inputs) > 1}

    def _fixed_share(self) -> int:
        """The most elements that one step along every varying axis stands for."""
        return max(
            (
                math.prod(
                    size or 1 for number, size in enumerate(spec.shape) if not self._varies((name, number))
                )
                for name, spec in self._specs.items()
                if name in self._case.inputs and any(self._varies((name, n)) for n in range(len(spec.shape)))
            ),
            default=1,
        )
