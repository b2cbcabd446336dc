"""Control and memory barriers. Lanes run in lockstep, so these only tell the checks."""

from vkrun.sim.checks.barriers import check_convergence
from vkrun.sim.checks.ordering import Reach
from vkrun.sim.code import Instruction
from vkrun.sim.machine import Handler, Machine, Step
from vkrun.sim.memory import Space

_REACH_OF_SCOPE = {2: Reach.WORKGROUP, 3: Reach.SUBGROUP, 4: Reach.INVOCATION}  # the others span the device


def _reach(machine: Machine, scope: int) -> Reach:
    return _REACH_OF_SCOPE.get(machine.integer(scope), Reach.DEVICE)


def fence(machine: Machine, scope: int, semantics: int) -> Step:
    spaces, reach = [space for space in Space if machine.integer(semantics) & space], _reach(machine, scope)
    return lambda: machine.checks.races.ordering.fence(machine.active, spaces, reach)


def _control_barrier(machine: Machine, instruction: Instruction) -> Step:
    execution, scope, semantics = instruction.operands
    order_memory, reach = fence(machine, scope, semantics), _reach(machine, execution)

    def step() -> None:
        if reach >= Reach.WORKGROUP:
            check_convergence(machine.checks.report, instruction.site, machine.active, "barrier", True)
        order_memory()
        machine.checks.races.barrier(machine.active, reach)
        machine.budget.charge_access(machine.batch.width)

    return step


TABLE: dict[str, Handler] = {
    "OpControlBarrier": _control_barrier,
    "OpMemoryBarrier": lambda machine, instruction: fence(machine, *instruction.operands),
}
