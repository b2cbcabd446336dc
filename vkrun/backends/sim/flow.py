"""The order in which a function's blocks run, so that lanes which part meet again at the merge block."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from vkrun.backends.sim.code import Code, Function, Instruction


@dataclass(eq=False)
class Block:
    label: int
    instructions: list[Instruction]  # without the merge instruction and the terminator
    terminator: Instruction
    merge: Instruction | None
    targets: list[int]  # labels; of a switch, the default first
    span: range = range(0)  # the positions of the loop or selection that this block heads
    # Lanes leave a loop at different passes, so a result that is used after it is kept for each lane.
    keeps: set[int] = field(default_factory=set)
    recalls: set[int] = field(default_factory=set)

    @cached_property
    def heads_loop(self) -> bool:
        return self.merge is not None and self.merge.name == "OpLoopMerge"


def switch_cases(code: Code, switch: Instruction) -> list[tuple[int, int]]:
    """Each literal, with its label."""
    selector, _, *rest = switch.operands
    if code.definitions[code.definitions[selector].type_id].operands[0] == 64:
        return [(low | high << 32, label) for low, high, label in zip(*[iter(rest)] * 3, strict=True)]
    return list(zip(rest[::2], rest[1::2], strict=True))


@lru_cache(4096)
def ordered_blocks(code: Code, function: Function) -> list[Block]:
    """Each construct is a run of blocks: a loop's body, its continue target, and then its merge block."""
    by_label = {label: _block(code, label, body) for label, body in function.blocks.items()}
    blocks = _postorder(by_label)[::-1]
    positions = {block.label: position for position, block in enumerate(blocks)}
    for position, block in enumerate(blocks):
        if block.merge:
            block.span = range(position, positions[block.merge.operands[0]])
    _mark_results_that_outlive_loops(blocks, positions)
    return blocks


def _block(code: Code, label: int, instructions: list[Instruction]) -> Block:
    *body, terminator = instructions
    merge = body.pop() if body and body[-1].name in ("OpLoopMerge", "OpSelectionMerge") else None
    if terminator.name == "OpSwitch":
        targets = [terminator.operands[1], *(target for _, target in switch_cases(code, terminator))]
    elif terminator.name == "OpBranchConditional":
        targets = list(terminator.operands[1:3])
    else:
        targets = [terminator.operands[0]] if terminator.name == "OpBranch" else []
    return Block(label, body, terminator, merge, targets)


def _postorder(by_label: dict[int, Block]) -> list[Block]:
    def successors(block: Block) -> list[int]:  # taken from the end: what is visited first runs last
        closing = block.merge.operands[: 2 if block.heads_loop else 1] if block.merge else ()
        return [*block.targets, *reversed(closing)]

    entry = next(iter(by_label.values()))
    finished, seen, path = [], {entry.label}, [(entry, successors(entry))]
    while path:
        waiting = path[-1][1]
        if not waiting:
            finished.append(path.pop()[0])
        elif (label := waiting.pop()) not in seen:
            seen.add(label)
            path.append((by_label[label], successors(by_label[label])))
    return finished


def _mark_results_that_outlive_loops(blocks: list[Block], positions: dict[int, int]) -> None:
    loops = {position: block.span for block in blocks if block.heads_loop for position in block.span}
    homes = {each.result: at for at in loops for each in blocks[at].instructions if each.result}
    uses: dict[int, set[int]] = defaultdict(set)  # a literal may pass for an id, which costs only time
    for position, block in enumerate(blocks):
        for instruction in (*block.instructions, block.terminator):
            if instruction.name != "OpPhi":
                uses[position].update(instruction.operands)
                continue
            for value, source in zip(instruction.operands[::2], instruction.operands[1::2], strict=True):
                uses[positions.get(source, position)].add(value)
    for position, used in uses.items():
        for result in used & homes.keys():
            if position not in loops[homes[result]]:
                blocks[homes[result]].keeps.add(result)
                blocks[position].recalls.add(result)
