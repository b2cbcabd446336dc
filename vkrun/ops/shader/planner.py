"""The steps of a user's shader to a Plan."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from vkrun.ir.errors import DeviceLimitError, ShaderError, unknown
from vkrun.ir.plan import Limits, Plan, Slot, Spec
from vkrun.ops.shader.bindings import label
from vkrun.ops.shader.dispatch import BoundStep
from vkrun.ops.shader.slots import Slots
from vkrun.ops.shader.step import DEFAULT_SUBGROUP_SIZES, Step
from vkrun.spirv.cache import load_shader

_MATRICES = "cooperativeMatrix"


def plan_steps(
    steps: Sequence[Step],
    numbers: Mapping[str, float],
    tensors: Mapping[str, Spec],
    packed: Mapping[str, Slot],
) -> Plan:
    """`tensors` are as expressions see them, and `packed` as the shader does: a layout differs."""
    slots, bound, dispatches = Slots(packed), [], []
    for number, step in enumerate(steps):
        reflection = load_shader(step.source)
        with _blaming(steps, number):
            bound.append(BoundStep(step, reflection, numbers, tensors))
            for subject, names in bound[-1].sharing():
                slots.share(subject, names)
    for number, one in enumerate(bound):
        with _blaming(steps, number):
            dispatches.append(one.dispatch(slots))
    for name in slots.unused_outputs():
        has = "; ".join(label(resources) for one in bound for resources in one.places.values())
        raise ShaderError(
            f"the output {name} is bound nowhere; for work in place, write bind: {{0: [INPUT, {name}]}}, "
            f"or address(INPUT, {name}) for a pointer (the shader has: {has or 'no binding'})"
        )
    return Plan(kernel_name(steps), slots.slots, tuple(dispatches))


def on_device(step: Step, limits: Limits) -> Step:
    step = _on_meant_subgroups(replace(step, device_subgroup_size=limits.subgroup_size), limits)
    # Cooperative matrices need full subgroups, which a pipeline asks for along with their size.
    if (
        _MATRICES in load_shader(step.source).module.features
        and limits.subgroup_size in limits.subgroup_sizes
    ):
        return replace(step, subgroup_size=step.subgroup_size or limits.subgroup_size)
    return step


def check_full_subgroups(plan: Plan, limits: Limits) -> None:
    for dispatch in (each for each in plan.steps if _MATRICES in each.module.features):
        name, size = dispatch.module.name, dispatch.subgroup_size or limits.subgroup_size
        if dispatch.local_size[0] % size:
            raise DeviceLimitError(
                f"{name} has cooperative matrices, which need full subgroups, but its local size along x, "
                f"{dispatch.local_size[0]}, is no multiple of the subgroup size {size}"
            )
        if not dispatch.subgroup_size and "VK_VERSION_1_3" not in dispatch.module.features:
            raise DeviceLimitError(
                f"{name} has cooperative matrices, and the device cannot be asked for full subgroups "
                "(computeFullSubgroups); compile it for target_env: vulkan1.3"
            )


def _on_meant_subgroups(step: Step, limits: Limits) -> Step:
    """Where the device's own subgroup size is none that the shader is meant for, require one that is."""
    meant = step.subgroup_sizes
    if step.subgroup_size or meant == DEFAULT_SUBGROUP_SIZES or limits.subgroup_size in meant:
        return step
    for size in meant:
        if size in limits.subgroup_sizes:
            return replace(step, subgroup_size=size)
    if not load_shader(step.source).uses_subgroups:
        return step
    raise DeviceLimitError(
        f"{step.source.file.name} is meant for a subgroup size of {' or '.join(map(str, meant))}, but the "
        f"device offers {list(limits.subgroup_sizes or [limits.subgroup_size])}; try a device such as sim:amd"
    )


def kernel_name(steps: Sequence[Step]) -> str:
    return "+".join(dict.fromkeys(step.source.file.name for step in steps))


def with_constants(steps: Sequence[Step], values: Mapping[str, object]) -> tuple[Step, ...]:
    """Replace constants, by name or id, in every step that has them. A name may also be one of `defines`."""
    result, known = [], []
    for step in steps:
        defines = {name: str(values.get(name, text)) for name, text in step.source.defines.items()}
        source = replace(step.source, defines=defines)
        reflection = load_shader(source)
        keys = [key for constant in reflection.all_constants for key in (*constant.names, str(constant.id))]
        known += [*keys, *defines]
        new = {key: value for key, value in values.items() if key in keys}
        replaced = {reflection.constant(key) for key in new}
        kept = {
            k: v for k, v in step.constants.items() if k not in keys or reflection.constant(k) not in replaced
        }
        result.append(replace(step, source=source, constants=new | kept))
    for key in values:
        if key not in known:
            raise ShaderError(unknown("constant or define to tune", key, dict.fromkeys(known)))
    return tuple(result)


@contextmanager
def _blaming(steps: Sequence[Step], number: int) -> Iterator[None]:
    try:
        yield
    except ShaderError as error:
        which = f"step {number + 1}, " if len(steps) > 1 else ""
        raise ShaderError(f"{which}{steps[number].source.file.name}: {error}") from None
