"""The steps of a user's shader to a Plan."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from vkrun.core.errors import ShaderError, unknown
from vkrun.core.plan import Binding, Descriptor, Dispatch, Grid, Plan, Role, Slot, Spec, ceil_div, round_up
from vkrun.shaders.bindings import Place, choose_tensors, group_resources, label
from vkrun.shaders.members import Parameters, fill_blocks
from vkrun.shaders.scope import Scope
from vkrun.shaders.step import Step
from vkrun.spirv.cache import load_shader
from vkrun.spirv.layout import Block
from vkrun.spirv.reflect import Reflection, Resource

_DUMMY_BYTES = 256


@dataclass(frozen=True)
class _Loaded:
    step: Step
    reflection: Reflection
    scope: Scope
    places: Mapping[Place, Sequence[Resource]]
    tensors: Mapping[Place, tuple[str, ...]]


def plan_steps(
    steps: Sequence[Step], sizes: Mapping[str, int], tensors: Mapping[str, Spec], slots: Mapping[str, Slot]
) -> Plan:
    """`tensors` are as expressions see them, and `slots` as the shader does: a packed layout differs."""
    loaded = []
    for number, step in enumerate(steps):
        reflection = load_shader(step.source)
        with _blaming(steps, number):
            places = group_resources(reflection)
            scope = Scope(step, reflection, sizes, tensors)
            loaded.append(_Loaded(step, reflection, scope, places, choose_tensors(places, step.bind, slots)))
    slots, moved = _work_in_place(loaded, slots)
    dispatches = []
    for number, one in enumerate(loaded):
        with _blaming(steps, number):
            dispatches.append(_dispatch(one, moved))
    bound = {binding.source for dispatch in dispatches for binding in dispatch.bindings}
    for name, slot in slots.items():
        if slot.role is Role.OUTPUT and name not in bound:
            has = "; ".join(label(resources) for one in loaded for resources in one.places.values())
            raise ShaderError(
                f"the output {name} is bound nowhere; for work in place, write bind: {{0: [INPUT, {name}]}} "
                f"(the shader has: {has or 'no binding'})"
            )
    return Plan(kernel_name(steps), slots, tuple(dispatches))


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


def _work_in_place(
    loaded: Sequence[_Loaded], slots: Mapping[str, Slot]
) -> tuple[dict[str, Slot], dict[str, str]]:
    """The slots, and where each input that is overwritten lives, for all steps."""
    slots, moved = dict(slots), dict[str, str]()
    for one in loaded:
        for place, names in one.tensors.items():
            if len(names) < 2:
                continue
            subject = f"{label(one.places[place])} has {' and '.join(names)}"
            inputs = [name for name in names if slots[name].role is Role.INPUT]
            if len(names) != 2 or len(inputs) != 1:
                raise ShaderError(
                    f"{subject}, but one buffer holds one tensor, or in place an input and an output"
                )
            (source,), (target,) = inputs, set(names) - set(inputs)
            if moved.setdefault(source, target) != target or slots[target].starts_as not in (None, source):
                raise ShaderError(f"{subject} in place, but one of them is in place with another tensor too")
            if slots[source].spec.nbytes != slots[target].spec.nbytes:
                raise ShaderError(
                    f"{subject} in place, but {source} takes {slots[source].spec.nbytes} bytes "
                    f"and {target} takes {slots[target].spec.nbytes}"
                )
            slots[target] = replace(slots[target], starts_as=source)
    return slots, moved


def _dispatch(one: _Loaded, moved: Mapping[str, str]) -> Dispatch:
    step, reflection = one.step, one.reflection
    constants = reflection.pack_constants(one.scope.constants)
    local_size = reflection.local_size(constants)
    if 0 in local_size:
        raise ShaderError(f"with these constants, the local size is {list(local_size)}")

    filled = {
        place: resources[0]
        for place, resources in one.places.items()
        if resources[0].uniform and not one.tensors[place]
    }
    blocks = [Parameters(reflection.push, reflection.push_name)] if reflection.push else []
    blocks += [Parameters(r.type, r.name, r.used) for r in filled.values() if isinstance(r.type, Block)]
    contents = fill_blocks(blocks, step, one.scope)
    push = contents.pop(0) if reflection.push else b""
    uniforms = dict(zip(filled, contents, strict=True))

    bindings = []
    for place, resources in one.places.items():
        least = round_up(max(resource.type.size for resource in resources), 16)
        source: str | bytes = bytes(max(least, _DUMMY_BYTES))
        if place in uniforms:
            source = uniforms[place].ljust(least, b"\0")
        elif names := one.tensors[place]:
            source = moved.get(names[0], names[0])
        exact = any(resource.measured for resource in resources)
        kind = Descriptor.UNIFORM_BUFFER if resources[0].uniform else Descriptor.STORAGE_BUFFER
        bindings.append(Binding(*place, source, kind, exact))
    return Dispatch(
        reflection.module,
        _groups(step, one.scope, local_size),
        local_size,
        constants,
        tuple(bindings),
        push,
        shared_bytes=reflection.shared_bytes(constants),
        subgroup_size=step.subgroup_size,
    )


def _groups(step: Step, scope: Scope, local_size: Grid) -> Grid:
    key = "threads" if step.in_threads else "groups"
    counts = [int(scope.evaluate(count, key)) for count in (*step.grid, 1, 1)[:3]]
    if min(counts) < 0:
        raise ShaderError(f"{key} comes to {counts}, but a count cannot be negative")
    x, y, z = map(ceil_div, counts, local_size) if step.in_threads else counts
    return x, y, z
