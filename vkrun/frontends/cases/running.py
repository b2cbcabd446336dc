"""A shader case to a Plan, and its tensors to and from the layouts in its buffers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from vkrun.compiler.compile import compile_graph
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.hooks import call_layout
from vkrun.frontends.cases.shader_setup import Hook, ShaderSetup
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError, ShaderError
from vkrun.ir.executor import Executor, Outcome
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Array, Limits, Plan, Role, Slot, Spec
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
    setup = setup_of(case)
    steps = with_constants(setup.steps, constants) if constants else setup.steps
    work = ShaderWork(steps, named_numbers(case), tensor_specs(case), _slots(case, setup))
    return compile_graph(Graph.of(work), limits)


def pack_inputs(case: Case, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The contents of the Plan's input slots."""
    packed = dict(inputs)
    if case.shader is not None:
        packed |= {name: _pack(case, name, inputs[name]) for name in case.inputs}
        for name, value in case.shader.fills.items():
            spec = _buffer(case, name, case.shader.buffers[name])
            packed[_start_of(name)] = np.full(spec.shape, value, spec.dtype)
    return packed


def run_packed(case: Case, executor: Executor, plan: Plan, inputs: Mapping[str, Array]) -> Outcome:
    """Execute the Plan, with plain tensors in and out."""
    if case.shader is None:
        return executor.execute(plan, inputs)
    packed = pack_inputs(case, inputs)
    for name, slot in plan.named(Role.INPUT).items():
        if (packed[name].size, packed[name].dtype.name) != (slot.spec.size, slot.spec.dtype):
            raise ShaderError(f"{case.shader.pack[name]} must give one shape and type, whatever the values")
        packed[name] = packed[name].reshape(slot.spec.shape)  # as texels, it may have other axes
    outcome = executor.execute(plan, packed)
    return replace(outcome, outputs={name: _unpack(case, name, raw) for name, raw in outcome.outputs.items()})


def _slots(case: Case, setup: ShaderSetup) -> dict[str, Slot]:
    slots = {name: Slot(Role.INPUT, _buffer(case, name, source.spec)) for name, source in case.inputs.items()}
    for name, declared in setup.buffers.items():
        role, spec = Role.OUTPUT if name in setup.outputs else Role.SCRATCH, _buffer(case, name, declared)
        slots[name] = Slot(role, spec, _start_of(name) if name in setup.fills else None)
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


def _unpack(case: Case, name: str, array: Array) -> Array:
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
