"""How often each line of a shader ran."""

from vkrun.backends.sim.interpreter import Interpreter
from vkrun.backends.sim.machine import Machine

# These take the line of whatever came before them.
_WITHOUT_A_LINE = ("OpVariable", "OpBranch", "OpPhi", "OpUnreachable")


def count_lines(machine: Machine, interpreter: Interpreter) -> dict[tuple[str, int], int]:
    """By file and line. A line in several blocks counts as the busiest of them."""
    counts: dict[tuple[str, int], int] = {}
    for function in machine.code.functions:
        routine = interpreter.routine(function)
        for position, block in enumerate(routine.blocks):
            runs = routine.compiled[position].runs if position in routine.compiled else 0
            for instruction in (*block.instructions, block.terminator):
                file, line = instruction.site.file, instruction.site.line
                if file and line and instruction.name not in _WITHOUT_A_LINE:
                    counts[file, line] = max(counts.get((file, line), 0), runs)
    return counts
