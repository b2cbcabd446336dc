"""One dispatch: its descriptors, and its workgroups batch by batch."""

import math
from collections import defaultdict

import numpy as np

from vkrun.backends.sim.built_ins import BUILT_INS
from vkrun.backends.sim.code import Instruction, Unmodelled, read_code
from vkrun.backends.sim.declarations import declare
from vkrun.backends.sim.instructions.images import Texture
from vkrun.backends.sim.interpreter import Interpreter, compile_instruction
from vkrun.backends.sim.lanes import Batch
from vkrun.backends.sim.layout import ADDRESS, Form, Storage
from vkrun.backends.sim.machine import Machine, Run
from vkrun.backends.sim.memory import Memory, Space
from vkrun.backends.sim.values import Pointer, Value, each_scalar
from vkrun.backends.sim.variables import store_into
from vkrun.ir.plan import Array, Binding, Descriptor, Dispatch
from vkrun.spirv.binary import Decoration

_MOST_LANES = 1 << 14  # more leave the CPU's cache
_MOST_REGISTER_BYTES = 1 << 28
_MOST_SHARED_BYTES = 1 << 23  # their shadows take up to 40 times as much
_START = ADDRESS.type(0)


class Launch:
    def __init__(self, dispatch: Dispatch, run: Run, subgroup_size: int) -> None:
        self._dispatch, self._run = dispatch, run
        code = read_code(dispatch.module)
        self._subgroup_size = (dispatch.subgroup_size or subgroup_size) if code.uses_subgroups else 1
        self.machine = machine = Machine(code, self._batch(np.zeros(1, np.int64)), run)
        self.interpreter = Interpreter(machine)
        self._variables = defaultdict(list)
        for variable in declare(machine, dict(dispatch.constants)):
            self._variables[variable.operands[0]].append(variable)
        own = (*self._variables[Storage.PRIVATE], *self._variables[Storage.INPUT])
        self._resets = [compile_instruction(machine, variable) for variable in own]
        self._bind()
        run.checks.races.begin_dispatch(code)
        run.budget.charge_instructions(12 * len(code.definitions), 0)  # for compiling

    @property
    def most_workgroups(self) -> int:
        """In one batch."""
        machine = self.machine
        shared = sum(machine.pointee(each.result).size for each in self._variables[Storage.WORKGROUP])
        lanes = min(_MOST_LANES, _MOST_REGISTER_BYTES // self._bytes_of_a_lane())
        return max(1, min(lanes // machine.batch.stride, _MOST_SHARED_BYTES // (shared or 1)))

    def run(self, workgroups: Array) -> None:
        machine = self.machine
        machine.batch.forget_masks()
        batch = machine.batch = self._batch(workgroups)
        machine.active, machine.loop_passes = batch.everyone, np.zeros(batch.width, np.int64)
        machine.checks.races.begin_batch(batch, machine.turn_order)
        for reset in self._resets:
            reset()
        for variable in self._variables[Storage.INPUT]:
            self._set_built_in(variable)
        self._allocate_shared(len(workgroups))
        machine.budget.charge_access(4 * batch.width + 8192)
        self.interpreter.run_batch()

    def _batch(self, workgroups: Array) -> Batch:
        return Batch(workgroups, self._dispatch.groups, self._dispatch.local_size, self._subgroup_size)

    def _bytes_of_a_lane(self) -> int:
        machine, total = self.machine, 1
        for definition in machine.code.definitions.values():
            if definition.name != "OpVariable":
                total += min(machine.types[definition.type_id].size, 64) if definition.type_id else 0
            elif definition.operands[0] in (Storage.FUNCTION, Storage.PRIVATE):
                total += machine.pointee(definition.result).size
        return total

    def _set_built_in(self, variable: Instruction) -> None:
        machine = self.machine
        number = machine.code.binary.decorations[variable.result].get(Decoration.BUILT_IN, -1)
        if number not in BUILT_INS:
            raise Unmodelled(
                variable, f"of the built-in {machine.code.binary.names.get(variable.result, number)}"
            )
        value = each_scalar(machine.pointee(variable.result).dtype.type, BUILT_INS[number](machine.batch))
        store_into(machine.values[variable.result], value, machine.active)

    def _allocate_shared(self, copies: int) -> None:
        """Blocks with an explicit layout all lie on one another."""
        machine, binary = self.machine, self.machine.code.binary
        aliases: dict[int, list[Instruction]] = defaultdict(list)
        for variable in self._variables[Storage.WORKGROUP]:
            held = machine.code.definitions[variable.type_id].operands[1]
            aliases[0 if Decoration.BLOCK in binary.decorations[held] else variable.result].append(variable)
        for variables in aliases.values():
            size = max(machine.pointee(variable.result).size for variable in variables)
            memory = Memory(
                binary.names.get(variables[0].result) or "shared memory", size, Space.SHARED, copies
            )
            for variable in variables:
                machine.values[variable.result] = Pointer(memory, _START)
                if variable.operands[1:]:  # the only initializer that Vulkan allows is zero
                    memory.known = None

    def _bind(self) -> None:
        machine, dispatch = self.machine, self._dispatch
        push = machine.slots.block("the push constants", dispatch.push, dispatch.addresses)
        bound = defaultdict(list)
        for binding in sorted(dispatch.bindings, key=lambda binding: binding.element):
            bound[binding.set, binding.binding].append(self._descriptor(binding))
        for storage, variables in self._variables.items():
            for variable in variables:
                decorations = machine.code.binary.decorations[variable.result]
                if storage == Storage.PUSH_CONSTANT:
                    machine.values[variable.result] = Pointer(push, _START)
                elif found := bound[
                    decorations.get(Decoration.DESCRIPTOR_SET, 0), decorations.get(Decoration.BINDING, -1)
                ]:
                    is_array = machine.pointee(variable.result).form is Form.SEQUENCE
                    machine.values[variable.result] = found if is_array else found[0]

    def _descriptor(self, binding: Binding) -> Value:
        slots, source = self.machine.slots, binding.source
        if binding.kind is Descriptor.SAMPLER:
            return Texture(binding.sampler)
        if isinstance(source, bytes):
            return Pointer(slots.block(f"binding {binding.binding}", source, binding.addresses), _START)
        if binding.kind in (Descriptor.STORAGE_BUFFER, Descriptor.UNIFORM_BUFFER):
            return Pointer(slots.memories[source], _START)
        slot = slots.plan.slots[source]
        channels, *sizes = slot.spec.shape[::-1]
        arrayed = slot.image is not None and slot.image.arrayed
        return Texture(
            binding.sampler,
            slots.memories[source],
            tuple(sizes),
            channels,
            np.dtype(slot.spec.dtype),
            arrayed,
        )


def workgroup_count(dispatch: Dispatch) -> int:
    return math.prod(dispatch.groups)
