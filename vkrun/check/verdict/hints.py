"""Causes of a failure that lie in how a shader was set up, and that its outputs do not show."""

from collections.abc import Iterator

from vkrun.frontends.cases.case import Case
from vkrun.ir.plan import Dispatch, Limits, Plan
from vkrun.spirv.cache import load_shader
from vkrun.spirv.reflect import Reflection


def failure_hints(case: Case, plan: Plan, limits: Limits) -> list[str]:
    hints: list[str] = []
    for step, dispatch in zip(case.shader.steps if case.shader else (), plan.steps, strict=False):
        reflection = load_shader(step.source)
        hints += _two_defaults(reflection, dispatch)
        if reflection.uses_subgroups and dispatch.subgroup_size is None:
            hints.append(
                f"{dispatch.module.name} works by subgroups, and the subgroup size here is "
                f"{limits.subgroup_size}. If it assumes another, say which, as in subgroup_sizes: [32]"
            )
    return list(dict.fromkeys(hints))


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
