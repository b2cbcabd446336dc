"""A shader case to a Plan, and its tensors to and from the layouts in its buffers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from vkrun.compiler.compile import compile_graph
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.hooks import call_layout
from vkrun.frontends.cases.layouts import Layout
from vkrun.frontends.cases.shader_setup import Hook, ShaderSetup
from vkrun.frontends.cases.structs import Structs, find_structs
from vkrun.frontends.cases.texel_formats import TexelFormat
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError, ShaderError
from vkrun.ir.executor import Executor, Outcome
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Array, Limits, Plan, Role, Slot, Spec
from vkrun.numerics.intervals import Expected
from vkrun.ops.registry import problem_sizes
from vkrun.ops.shader.node import ShaderWork
from vkrun.ops.shader.planner import with_constants


def setup_of(case: Case) -> ShaderSetup:
    if case.shader is None:
        raise ProblemError(case.refusal or "the case has no shader")
    return case.shader


def tensor_specs(case: Case) -> dict[str, Spec]:
    """As expressions see them: plain, however they are packed."""
    setup = setup_of(case)
    return {**{name: source.spec for name, source in case.inputs.items()}, **setup.buffers, **setup.outputs}


def named_numbers(case: Case) -> dict[str, Any]:
    """The problem's sizes and the case's parameters."""
    return {**problem_sizes(case.problem), **setup_of(case).params}


def plan_shader(case: Case, limits: Limits, constants: Mapping[str, object] | None = None) -> Plan:
    """`constants` replace the case's own; the keys are those of its `tune`."""
    return compile_graph(Graph.of(shader_work(case, constants)), limits)


def shader_work(case: Case, constants: Mapping[str, object] | None = None) -> ShaderWork:
    setup = setup_of(case)
    steps = with_constants(setup.steps, constants) if constants else setup.steps
    slots, tensors = _slots(case, setup), tensor_specs(case)
    steps, all_structs = find_structs(steps, _plain_slots(case))
    for structs in all_structs:
        for name in structs.members.keys() & {*setup.layouts, *setup.pack, *setup.unpack}:
            raise ShaderError(f"{name} is a member of a struct, so it takes no pack")
        slots = {name: slot for name, slot in slots.items() if name not in structs.outputs} | structs.slots()
    return ShaderWork(steps, named_numbers(case), tensors, slots)


def as_read(case: Case, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The inputs as the shader reads them, and so as the reference must: a format rounds its values."""
    layouts = case.shader.layouts if case.shader else {}
    rounded = {
        name: layout.unpack(layout.pack(inputs[name]), inputs[name].shape).astype(inputs[name].dtype)
        for name, layout in layouts.items()
        if name in inputs and not isinstance(layout, Layout)
    }
    return {**inputs, **rounded}


def as_stored(case: Case, name: str, expected: Expected) -> Expected:
    """What an output may be once its format has rounded it."""
    layout = case.shader.layouts.get(name) if case.shader else None
    return layout.after_store(expected) if isinstance(layout, TexelFormat) else expected


def pack_inputs(case: Case, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The contents of the Plan's input slots."""
    packed = dict(inputs)
    if case.shader is not None:
        packed |= {name: _pack(case, name, inputs[name]) for name in case.inputs}
        packed |= fills_of(case)
        filled = {name: packed[_start_of(name)] for name in case.shader.fills}
        packed |= {structs.start: structs.pack(packed | filled) for structs in structs_of(case)}
    return packed


def fills_of(case: Case) -> dict[str, Array]:
    """The input slots that outputs and scratch start as."""
    setup, starts = setup_of(case), {}
    for name, value in setup.fills.items():
        spec = setup.buffers[name]
        if isinstance(setup.layouts.get(name), TexelFormat):
            starts[_start_of(name)] = _pack(case, name, np.full(spec.shape, value, spec.dtype))
        else:
            spec = _buffer(case, name, spec)
            starts[_start_of(name)] = np.full(spec.shape, value, spec.dtype)
    return starts


def slot_contents(case: Case, plan: Plan, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The same, each in its slot's shape."""
    packed = pack_inputs(case, inputs)
    for name, slot in plan.named(Role.INPUT).items() if case.shader else ():
        if (packed[name].size, packed[name].dtype.name) != (slot.spec.size, slot.spec.dtype):
            raise ShaderError(
                f"{setup_of(case).pack[name]} must give one shape and type, whatever the values"
            )
        packed[name] = packed[name].reshape(slot.spec.shape)  # as texels, it may have other axes
    return packed


def run_packed(case: Case, executor: Executor, plan: Plan, inputs: Mapping[str, Array]) -> Outcome:
    """Execute the Plan, with plain tensors in and out."""
    if case.shader is None:
        return executor.execute(plan, inputs)
    packed = slot_contents(case, plan, inputs)
    outcome = executor.execute(plan, packed)
    raw, faults = dict(outcome.outputs), list(outcome.faults)
    for structs in (each for each in structs_of(case) if each.outputs):
        contents = raw.pop(structs.name)
        raw |= {name: structs.view(contents, name) for name in structs.outputs & case.shader.outputs.keys()}
        faults += structs.faults(packed[structs.start], contents)
    outputs = {name: unpack_output(case, name, array) for name, array in raw.items()}
    return replace(outcome, outputs=outputs, faults=faults)


def structs_of(case: Case) -> list[Structs]:
    setup, slots = setup_of(case), _plain_slots(case)
    if (key := tuple(slots.items())) not in setup.structs:
        setup.structs[key] = find_structs(setup.steps, slots)[1]
    return setup.structs[key]


def _plain_slots(case: Case) -> dict[str, Slot]:
    setup = setup_of(case)
    roles = dict.fromkeys(case.inputs, Role.INPUT) | dict.fromkeys(setup.outputs, Role.OUTPUT)
    specs = {name: source.spec for name, source in case.inputs.items()} | dict(setup.buffers)
    return {name: Slot(roles.get(name, Role.SCRATCH), spec) for name, spec in specs.items()}


def _slots(case: Case, setup: ShaderSetup) -> dict[str, Slot]:
    slots = {}
    for name, plain in _plain_slots(case).items():
        spec, layout = _buffer(case, name, plain.spec), setup.layouts.get(name)
        texels = layout.format.name if isinstance(layout, TexelFormat) else None
        slots[name] = Slot(plain.role, spec, _start_of(name) if name in setup.fills else None, format=texels)
        if name in setup.fills:
            slots[_start_of(name)] = Slot(Role.INPUT, spec)
    return slots


def _start_of(name: str) -> str:
    return f"the fill of {name}"


def _buffer(case: Case, name: str, declared: Spec) -> Spec:
    """What a tensor is in its buffer: `pack` shows that on zeros."""
    setup = setup_of(case)
    if name not in setup.pack and name not in setup.layouts:
        return declared
    return Spec.of(_pack(case, name, np.zeros(tensor_specs(case)[name].shape, declared.dtype)))


def _pack(case: Case, name: str, plain: Array) -> Array:
    setup = setup_of(case)
    if name in setup.layouts:
        return setup.layouts[name].pack(plain)
    return _call(case, setup.pack[name], name, plain) if name in setup.pack else plain


def _call(case: Case, hook: Hook, name: str, array: Array) -> Array:
    return call_layout(hook, array, tensor_specs(case)[name].shape, named_numbers(case))


def unpack_output(case: Case, name: str, array: Array) -> Array:
    setup = setup_of(case)
    plain = setup.outputs[name]
    if layout := setup.layouts.get(name):
        array = layout.unpack(array, plain.shape)
    elif hook := setup.unpack.get(name):
        array = _call(case, hook, name, array.reshape(_buffer(case, name, setup.buffers[name]).shape))
        if array.shape not in (plain.shape, (plain.size,)):
            raise ShaderError(f"{hook} gave the shape {list(array.shape)}, but {name} is {list(plain.shape)}")
    if array.dtype != plain.dtype:
        array = array.astype(plain.dtype) if type_of(plain.dtype).is_inexact else _narrow(array, plain.dtype)
    return np.ascontiguousarray(array).reshape(plain.shape)


def _narrow(array: Array, dtype: str) -> Array:
    """Indices or truths that the shader keeps in another type. What does not fit becomes poison."""
    stored = type_of(dtype).stored_as
    with np.errstate(all="ignore"):
        converted = array.astype(stored.name)
    return np.where(converted == array, converted, stored.poison).view(dtype)
