"""Causes of a failure that lie in how a shader was set up, and that its outputs do not show."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from vkrun.frontends.cases.case import Case
from vkrun.ir.errors import Error
from vkrun.ir.plan import Array, Dispatch, Limits, Plan
from vkrun.numerics.intervals import Expected, as_parts
from vkrun.ops.registry import make_problem
from vkrun.ops.shader.misuse import misread_types
from vkrun.spirv.cache import load_shader
from vkrun.spirv.reflect import Reflection


def failure_hints(case: Case, plan: Plan, limits: Limits) -> list[str]:
    hints: list[str] = []
    for step, dispatch in zip(case.shader.steps if case.shader else (), plan.steps, strict=False):
        reflection = load_shader(step.source)
        hints += [*misread_types(step, dispatch, plan), *_two_defaults(reflection, dispatch)]
        if reflection.uses_subgroups and dispatch.subgroup_size is None and len(step.subgroup_sizes) > 1:
            hints.append(
                f"{dispatch.module.name} works by subgroups, and the subgroup size here is "
                f"{limits.subgroup_size}. If it assumes another, say which, as in subgroup_sizes: [32]"
            )
    return list(dict.fromkeys(hints))


def declaration_hints(
    case: Case, outputs: Mapping[str, Array], intervals_of: Callable[[Case], Mapping[str, Expected]]
) -> Iterator[str]:
    """Where the outputs are as precise as some narrower arithmetic, which the case could declare."""
    for name, value in (("math", "half"), ("acc_dtype", "float16")):
        if case.tolerance or name in case.attrs:
            continue
        declared = replace(case, attrs={**case.attrs, name: value})
        with suppress(Error):  # the op may have no such attribute
            if problem := case.problem:
                narrow = make_problem(problem.op, problem.inputs, declared.attrs, any_types=True)
                declared = replace(declared, problem=replace(narrow, outputs=problem.outputs))
            intervals = intervals_of(declared)
            fits = all(each.admits(as_parts(outputs[output])).all() for output, each in intervals.items())
            # A bound that takes zeros too says nothing about the cause.
            if fits and not all(each.admits(np.zeros(each.want.shape)).all() for each in intervals.values()):
                yield (
                    f"this run would pass with {name}: {value}, which widens the bound; "
                    "if the shader is meant to be that narrow, add it to the case's attrs"
                )


def _two_defaults(reflection: Reflection, dispatch: Dispatch) -> Iterator[str]:
    for constant in reflection.all_constants:
        if constant.has_two_defaults and constant.id not in dict(dispatch.constants):
            unnamed = (
                "the local size" if constant.id in reflection.local_size_ids else "a variable with no name"
            )
            each = " and ".join(
                dict.fromkeys(f"{own} for {name or unnamed}" for name, own in constant.variables)
            )
            yield (
                f"constant {constant.id} has two defaults, {each}, and each keeps its own until the "
                f"case sets it: write constants: {{{constant}: {constant.default}}}"
            )
