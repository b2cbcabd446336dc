"""An index into an array of descriptors."""

from collections.abc import Callable

import numpy as np

from vkrun.backends.sim.checks.loops import Stopped
from vkrun.backends.sim.checks.uniformity import check_uniform
from vkrun.backends.sim.code import Code, Instruction
from vkrun.backends.sim.machine import Machine
from vkrun.backends.sim.values import Value, data_of
from vkrun.ir.findings import Severity
from vkrun.spirv.binary import Decoration

_DIVERGES = "their index into an array of descriptors, which then needs nonuniformEXT()"


def descriptor_check(machine: Machine, chain: Instruction) -> Callable[[Value], Value]:
    """The move that goes before those of an access chain into such an array. It leaves the place as it is."""
    index = chain.operands[1]
    report, may_diverge = machine.checks.report, _is_marked(machine.code, chain)

    def check(descriptors: list[Value]) -> Value:
        numbers, batch = data_of(machine.values[index]), machine.batch
        if outside := machine.active.where((numbers < 0) | (numbers >= len(descriptors))):
            number = np.broadcast_to(numbers, batch.width)[outside.first]
            sentence = (
                f"{batch.name(outside.first)} takes descriptor {number} of an array of {len(descriptors)}"
            )
            report.add("bounds", Severity.ERROR, (chain.site,), sentence, count=outside.count)
            raise Stopped(sentence)
        if not may_diverge:
            # A shader that knows nothing of subgroups can rely on no smaller set than the workgroup.
            size = batch.subgroup_size if machine.code.uses_subgroups else batch.stride
            check_uniform(report, chain.site, machine.active, numbers, size, _DIVERGES)
        return descriptors

    return check


def _is_marked(code: Code, chain: Instruction) -> bool:
    """Compilers put NonUniform on the index, on the pointer, or on what is made from that."""
    users = (each.result for each in code.instructions() if each.operands[:1] == (chain.result,))
    marked = (chain.operands[1], chain.result, *users)
    return any(Decoration.NON_UNIFORM in code.binary.decorations[each] for each in marked)
