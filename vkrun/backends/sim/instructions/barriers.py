"""Control and memory barriers. Lanes run in lockstep, so these only tell the checks."""

from vkrun.backends.sim.checks.barriers import check_convergence
from vkrun.backends.sim.checks.ordering import NARROW_SCOPES, Reach
from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.memory import Space


def _reach(machine: Machine, scope: int) -> Reach:
    return NARROW_SCOPES.get(machine.integer(scope), Reach.DEVICE)


def _spaces(machine: Machine, semantics: int) -> list[Space]:
    return [space for space in Space if machine.integer(semantics) & space]


def fence(machine: Machine, scope: int, semantics: int) -> Step:
    spaces, reach = _spaces(machine, semantics), _reach(machine, scope)
    return lambda: machine.checks.races.ordering.fence(machine.active.flags, spaces, reach)


def _control_barrier(machine: Machine, instruction: Instruction) -> Step:
    execution, scope, semantics = instruction.operands
    spaces, memory_reach = _spaces(machine, semantics), _reach(machine, scope)
    reach = _reach(machine, execution)

    def step() -> None:
        if reach >= Reach.WORKGROUP:
            check_convergence(machine.checks.report, instruction.site, machine.active, "barrier", True)
        machine.checks.races.barrier(machine.active, spaces, memory_reach, reach)
        machine.budget.charge_access(machine.batch.width)

    return step


TABLE: dict[str, Handler] = {
    "OpControlBarrier": _control_barrier,
    "OpMemoryBarrier": lambda machine, instruction: fence(machine, *instruction.operands),
}
