"""A user's shader as the work of a node."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from vkrun.compiler.builder import Builder
from vkrun.compiler.fit import check_fits
from vkrun.ir.plan import Limits, Plan, Role, Slot, Spec, ceil_div
from vkrun.ops.shader.planner import check_full_subgroups, on_device, plan_steps
from vkrun.ops.shader.step import Step


@dataclass(frozen=True)
class ShaderWork:
    steps: tuple[Step, ...]
    numbers: Mapping[str, float]  # the sizes and parameters that its expressions may name
    tensors: Mapping[str, Spec]  # as its expressions see them
    slots: Mapping[str, Slot]  # as the shader sees them: a layout differs
    among_others: bool = False  # its inputs may be made by other nodes, after the Plan has started

    @property
    def inputs(self) -> dict[str, Spec]:
        return self._specs(Role.INPUT)

    @property
    def outputs(self) -> dict[str, Spec]:
        return self._specs(Role.OUTPUT)

    @property
    def weights(self) -> None:
        return None

    def lower(self, limits: Limits, specialize: bool) -> Plan:
        steps = tuple(on_device(step, limits) for step in self.steps)
        plan = plan_steps(steps, self.numbers, self.tensors, self.slots)
        if self.among_others:
            plan = _copying_first(plan, Builder(limits, specialize))
        check_fits(plan, limits)
        check_full_subgroups(plan, limits)
        return plan

    def _specs(self, role: Role) -> dict[str, Spec]:
        return {name: slot.spec for name, slot in self.slots.items() if slot.role is role}


def _copying_first(plan: Plan, builder: Builder) -> Plan:
    """With a dispatch that gives each slot its first contents."""
    slots = dict(plan.slots)
    for name, slot in plan.slots.items():
        if slot.starts_as and not (slot.image or slot.addresses):
            pieces = ceil_div(slot.spec.nbytes, 16)  # the last one ends within the slot's alignment
            if pieces:
                builder.dispatch(
                    "start_copy.uint32", pieces, {"COUNT": pieces}, {"x": slot.starts_as, "y": name}
                )
            slots[name] = replace(slot, starts_as=None)
    return replace(plan, slots=slots, steps=(*builder.steps, *plan.steps))
