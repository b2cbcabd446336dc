"""How often each line of a shader ran."""

from collections.abc import Mapping

from vkrun.spirv.code import Code

# These take the line of whatever came before them.
_WITHOUT_A_LINE = ("OpVariable", "OpBranch", "OpPhi", "OpUnreachable", "OpLoopMerge", "OpSelectionMerge")


def count_lines(code: Code, runs: Mapping[int, int]) -> dict[tuple[str, int], int]:
    """From the runs of each label. A line in several blocks counts as the busiest of them."""
    counts: dict[tuple[str, int], int] = {}
    for function in code.functions.values():
        for label, instructions in function.blocks.items():
            for instruction in instructions:
                file, line = instruction.location.file, instruction.location.line
                if file and line and instruction.name not in _WITHOUT_A_LINE:
                    counts[file, line] = max(counts.get((file, line), 0), runs.get(label, 0))
    return counts
