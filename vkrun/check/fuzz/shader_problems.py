"""Random problems for a user's shader: only the sizes that it is given vary, and only as it `requires`."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from vkrun.check.fuzz.free_axes import NEVER_DRAWN, FreeAxes, axis_name
from vkrun.check.fuzz.indices import GivenIntegers
from vkrun.check.fuzz.landmarks import landmarks
from vkrun.check.fuzz.told import Told
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.load import case_from_document
from vkrun.frontends.cases.running import named_numbers, setup_of, shader_work, structs_of, tensor_specs
from vkrun.ir.errors import ProblemError, ShaderError, UnsupportedError, UsageError
from vkrun.ir.expressions import evaluate, names_in
from vkrun.ir.plan import Array
from vkrun.ir.problem import Problem
from vkrun.numerics.chooser import Document, Freedom, Pick, favouring_ends, whole_numbers_within
from vkrun.ops.registry import family_of, problem_sizes
from vkrun.ops.shader.planner import plan_steps
from vkrun.ops.shader.scope import Scope
from vkrun.ops.shader.step import Bound, expressions_in
from vkrun.spirv.cache import load_shader

_MOST_WORK = (2**24, 2**29)  # elements and arithmetic, unless the case itself is about as large


class ShaderSizes:
    """Draws the sizes and parameters of a case."""

    def __init__(self, case: Case) -> None:
        self._case, self._setup = case, setup_of(case)
        if case.problem is None and (self._setup.reference is None or case.expect):
            raise UsageError(
                f"{case.id} cannot be fuzzed: its expect holds for one problem; give it a reference"
            )
        self.told, self.integers = Told(case), GivenIntegers(case)
        # The problem, if its sizes have names.
        self._named = case.problem if problem_sizes(case.problem) else None

    def draw(self, pick: Pick) -> Document:
        ranges = self._setup.fuzz
        params = {name: _draw_number(pick, *ranges[name]) for name in self._setup.params if name in ranges}
        sizes = self._resized(self._named, pick) if self._named else self._axes.draw(pick)
        return sizes | {"params": params}

    def supports(self, document: Document) -> bool:
        try:
            case = case_from_document(document)
            numbers, specs = named_numbers(case), tensor_specs(case)
            for step in setup_of(case).steps:
                with suppress(ShaderError):  # running the case will report it
                    Scope(step, load_shader(step.source), numbers, specs)
            if self._binds_parts:
                work = shader_work(case)
                plan_steps(work.steps, work.numbers, work.tensors, work.slots)
        except (ProblemError, ShaderError, UnsupportedError):
            return False
        spans = {name: (size, size) for name, size in self._freedom.fixed.items()} | dict(self._setup.fuzz)
        in_range = all(
            low <= (numbers[name] if name in numbers else evaluate(name, specs)) <= high
            for name, (low, high) in spans.items()
        )
        is_small = bool((_work(case) <= np.maximum(_MOST_WORK, 4 * _work(self._case))).all())
        is_full = all(spec.size for spec in specs.values()) or self._may_be_empty
        in_range &= all(specs[name].shape[axis] >= size for (name, axis), size in self.integers.least.items())
        return in_range and is_small and is_full and self.told.keeps_formats(specs)

    def why_fixed(self, name: str) -> str:
        """For a size or parameter that never changed."""
        if name in self._setup.fuzz:
            return NEVER_DRAWN
        if name in self._setup.params:
            return "not listed under `fuzz`"
        if not self._named:
            return self._axes.why_fixed(name)
        if name in (self._freedom.free or ()) or name in self.told.names:
            return NEVER_DRAWN
        return "not given to the shader"

    @cached_property
    def _binds_parts(self) -> bool:
        """Ranges, levels, structs and tables of addresses fit only some shapes."""
        steps = self._setup.steps
        bounds = (bound for step in steps for each in step.bind.values() for bound in each)
        has_parts = any(bound != Bound(bound.tensors) for bound in bounds)
        return has_parts or any(step.addresses for step in steps) or bool(structs_of(self._case))

    @cached_property
    def _may_be_empty(self) -> bool:
        sizes_from_zero = (
            low == 0 for name, (low, _) in self._setup.fuzz.items() if name not in self._setup.params
        )
        return any(sizes_from_zero) or not all(spec.size for spec in tensor_specs(self._case).values())

    @cached_property
    def _axes(self) -> FreeAxes:
        return FreeAxes(self._case, self.told, self.integers)

    @cached_property
    def _freedom(self) -> Freedom:
        if self._named is None:
            return Freedom()
        family, sizes = family_of(self._named.op), problem_sizes(self._named)
        names = {  # dim(x, 1) tells a size as its name does
            axis_name(tensor, axis): name
            for tensor, axes in family.size_names(self._named).items()
            for axis, name in enumerate(axes)
        }
        ranges = {
            names.get(key, key): span
            for key, span in self._setup.fuzz.items()
            if names.get(key, key) in sizes
        }
        told = {*self.told.names, *ranges, *(names.get(axis_name(*axis), "") for axis in self.told.dims)}
        told -= {names.get(axis_name(*axis)) for axis in self.told.texel_axes}
        conditions = [text for step in self._setup.steps for text in step.requires]
        return replace(
            family.fuzzing.freedom(self._named, self._case.attrs, told, conditions),
            ranges=ranges,
            landmarks=landmarks(self._case),
        )

    def _resized(self, problem: Problem, pick: Pick) -> Document:
        """What the case writes in terms of its parameters stays so."""
        written = self._setup.written
        shapes, attrs = family_of(problem.op).fuzzing.resize(
            problem, dict(self._case.attrs), pick, self._freedom
        )
        attrs = attrs | {name: value for name, value in written["attrs"].items() if self._uses_params(value)}
        with_params: dict[str, Any] = dict(shapes)
        for name, tensor in written["inputs"].items():
            if self._uses_params(tensor.get("shape")):
                pairs = zip(tensor["shape"], shapes[name], strict=True)
                with_params[name] = [own if self._uses_params(own) else drawn for own, drawn in pairs]
        return {"inputs": self._case.inputs_shaped(with_params), "attrs": attrs}

    def _uses_params(self, value: object) -> bool:
        with suppress(ProblemError):  # a word, and no expression
            return any(not names_in(text).isdisjoint(self._setup.params) for text in expressions_in(value))
        return False


def _draw_number(pick: Pick, low: Any, high: Any) -> float:
    """The simplest come first."""
    if isinstance(low, int):
        choices: list[Any] = whole_numbers_within(low, high)
    else:
        # A range that spans zero is not meant to reach the denormals.
        least = min((abs(end) for end in (low, high) if end), default=1) / 1000
        powers = (sign * 10.0**power for power in range(-38, 39) for sign in (1, -1) if 10.0**power >= least)
        between = (float(f"{number:.4g}") for number in np.linspace(low, high, 30))
        numbers = {number for number in (low, high, 0.0, *powers, *between) if low <= number <= high}
        choices = sorted(numbers, key=lambda number: (len(f"{number:g}"), abs(number), number))
    choices = favouring_ends(choices)
    return choices[pick(len(choices))]  # type: ignore[no-any-return]


def _work(case: Case) -> Array:
    """The elements of the largest tensor, and the arithmetic."""
    flops = family_of(case.problem.op).flops(case.problem) if case.problem else 0
    return np.array([max(spec.size for spec in tensor_specs(case).values()), flops], float)
