"""Mistakes that a case would show as a wrong result, but that a call from Python would keep silent about."""

from collections.abc import Collection, Iterator

from vkrun.ir.dtypes import TYPES, type_of
from vkrun.ir.errors import ShaderError, unknown
from vkrun.ir.expressions import names_in
from vkrun.ir.plan import Dispatch, Plan, Role
from vkrun.ops.shader.bindings import group_resources, label
from vkrun.ops.shader.members import leaves
from vkrun.ops.shader.node import ShaderWork
from vkrun.ops.shader.planner import plan_steps
from vkrun.ops.shader.step import Step, expressions_in
from vkrun.spirv.cache import load_shader
from vkrun.spirv.layout import scalar_names
from vkrun.spirv.reflect import Resource


def check_safe_on_tensors(work: ShaderWork, arguments: Collection[str]) -> None:
    """Each of the `arguments` must reach the shader."""
    plan = plan_steps(work.steps, work.numbers, work.tensors, work.slots)
    known = {name for step in work.steps for name in _names(step)}
    known |= {name for step in plan.steps for binding in step.bindings for name in binding.slots}
    known |= {name for step in plan.steps for _, name in step.addresses}
    known |= {each.slot for slot in plan.slots.values() for each in slot.addresses}
    known |= {slot.starts_as for slot in plan.slots.values() if slot.starts_as}
    for name in sorted(set(arguments) - known):
        raise ShaderError(unknown("argument", name, sorted(known - work.outputs.keys())))
    features = {feature for dispatch in plan.steps for feature in dispatch.module.features}
    for step, dispatch in zip(work.steps, plan.steps, strict=True):
        for name, resources in _bound(step, dispatch):
            if plan.slots[name].role is Role.INPUT and any(resource.written for resource in resources):
                raise ShaderError(
                    f"the shader writes to {label(resources)}, but an input such as {name} never changes; "
                    f"for work in place, bind it with an output, as [{name}, OUTPUT]"
                )
        for sentence in misread_types(step, dispatch, plan):
            raise ShaderError(sentence)
    for name, slot in plan.named(Role.INPUT).items():
        if slot.addresses:
            raise ShaderError(f"the input {name} cannot be given addresses: declare it under scratch")
        if slot.spec.dtype == "float64" and "shaderFloat64" not in features:
            raise ShaderError(f"{name} is float64, but the shader has no doubles; convert it with astype")


def misread_types(step: Step, dispatch: Dispatch, plan: Plan) -> Iterator[str]:
    """A sentence for each tensor that is bound to a buffer of another type."""
    for name, resources in _bound(step, dispatch):
        declared = {
            scalar.replace("address", "uint64")
            for resource in resources
            for scalar in scalar_names(resource.type)
        }
        dtype = plan.slots[name].spec.dtype
        own = type_of(dtype).part.stored_as
        # Integers often hold packed values of other types, and bytes may hold anything.
        is_strict = own.itemsize == 8 or all(TYPES[each].is_float for each in declared)
        fits = own.name == "uint8" or any(_alike(own.name, each) for each in declared)
        if declared and is_strict and not fits:
            yield f"{label(resources)} holds {' and '.join(sorted(declared))}, but {name} is {dtype}"


def _bound(step: Step, dispatch: Dispatch) -> Iterator[tuple[str, list[Resource]]]:
    places = group_resources(load_shader(step.source))
    for binding in dispatch.bindings:
        if isinstance(binding.source, str):
            yield binding.source, places[binding.set, binding.binding]


def _alike(dtype: str, other: str) -> bool:
    return dtype.removeprefix("u") == other.removeprefix("u")


def _names(step: Step) -> Iterator[str]:
    """Those by which a parameter reaches it."""
    reflection = load_shader(step.source)
    yield from reflection.constants
    for block in reflection.member_blocks:
        yield from (path.rpartition(".")[2] for path, _ in leaves(block))
    ranges = [(bound.offset, bound.size) for bounds in step.bind.values() for bound in bounds]
    values = [step.grid, step.constants, step.push, step.push_default, step.requires, step.addresses, ranges]
    for text in expressions_in(values):
        yield from names_in(text)
