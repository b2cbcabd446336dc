"""A function before it is specialized: the order of its blocks, and the lives of its variables."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from vkrun.spirv.binary import Storage
from vkrun.spirv.code import Code, Instruction

OWN = (Storage.FUNCTION, Storage.PRIVATE, Storage.INPUT)
_STORED_OPERAND = {"OpStore": 0, "OpCopyMemory": 0, "Modf": 1, "Frexp": 1}
_READ_OPERANDS = {"OpLoad": slice(1), "OpCopyMemory": slice(1, 2), "OpFunctionCall": slice(1, None)}


@dataclass(eq=False)
class Block:
    label: int
    instructions: list[Instruction]  # without the merge instruction and the terminator
    terminator: Instruction
    merge: Instruction | None
    targets: list[int]  # labels; of a switch, the default first
    span: range = range(0)  # the positions of the loop or selection that this block heads
    live: set[int] = field(default_factory=set)  # the variables whose values may be read from here on
    stored: set[int] = field(
        default_factory=set
    )  # variables and parameters, also by the functions that it calls

    @cached_property
    def phis(self) -> list[Instruction]:
        return [each for each in self.instructions if each.name == "OpPhi"]

    @property
    def heads_loop(self) -> bool:
        return self.merge is not None and self.merge.name == "OpLoopMerge"


class Routine:
    """Each construct is a run of blocks: a loop's body, its continue target, and then its merge block."""

    def __init__(self, code: Code, function: int) -> None:
        self._code, self.parameters = code, code.functions[function].parameters
        by_label = {
            label: _block(code, label, body) for label, body in code.functions[function].blocks.items()
        }
        self.blocks = _postorder(by_label)[::-1]
        self.positions = {block.label: position for position, block in enumerate(self.blocks)}
        self.indexed: set[int] = set()  # variables and parameters that take an index which is not a constant
        self.touched: set[int] = set()  # variables and parameters
        for position, block in enumerate(self.blocks):
            if block.merge:
                block.span = range(position, self.positions[block.merge.operands[0]])
            for instruction in block.instructions:
                self._read(block, instruction)
        self.stored = self.stored_in(self.blocks)
        self._find_live_variables()

    def construct(self, header: Block) -> list[Block]:
        return self.blocks[header.span.start : header.span.stop]

    @staticmethod
    def stored_in(blocks: Iterable[Block]) -> set[int]:
        return set().union(*(block.stored for block in blocks))

    def is_closed(self, header: Block) -> bool:
        """Whether all that enters a selection goes straight to its merge block."""
        inside = range(header.span.start + 1, header.span.stop + 1)
        return all(
            block.targets
            and not block.heads_loop
            and all(self.positions[each] in inside for each in block.targets)
            for block in self.construct(header)
        )

    def _read(self, block: Block, instruction: Instruction) -> None:
        code, name, operands = self._code, instruction.name, instruction.operands
        self.touched.update(map(code.root, operands[_READ_OPERANDS.get(name, slice(0))]))
        if name in _STORED_OPERAND:
            block.stored.add(code.root(operands[_STORED_OPERAND[name]]))
            self.touched.add(code.root(operands[_STORED_OPERAND[name]]))
        elif "AccessChain" in name:
            self.touched.add(code.root(instruction.result))
            if not all("Constant" in code.definitions[index].name for index in operands[1:]):
                self.indexed.add(code.root(instruction.result))
        elif name == "OpFunctionCall":
            callee = routine_of(code, operands[0])
            passed = dict(zip(callee.parameters, map(code.root, operands[1:]), strict=True))
            passed |= {each: each for each in callee.touched if each in code.binary.variables}
            for own, theirs in ((block.stored, callee.stored), (self.indexed, callee.indexed)):
                own.update(passed[each] for each in theirs & passed.keys())
            self.touched.update(passed.values())

    def _find_live_variables(self) -> None:
        overwritten: dict[Block, set[int]] = {block: set() for block in self.blocks}
        for block in self.blocks:
            for instruction in block.instructions:
                read = instruction.operands[_READ_OPERANDS.get(instruction.name, slice(0))]
                block.live.update({*map(self._code.root, read)} - overwritten[block])
                if instruction.name == "OpStore":
                    overwritten[block].add(instruction.operands[0])
        changed = True
        while changed:
            changed = False
            for block in reversed(self.blocks):
                before = len(block.live)
                for label in block.targets:
                    block.live |= self.blocks[self.positions[label]].live - overwritten[block]
                changed |= len(block.live) > before


routine_of = lru_cache(4096)(Routine)


def switch_cases(code: Code, switch: Instruction) -> list[tuple[int, int]]:
    """Each literal, with its label."""
    selector, _, *rest = switch.operands
    if code.definitions[code.definitions[selector].type_id].operands[0] == 64:
        return [(low | high << 32, label) for low, high, label in zip(*[iter(rest)] * 3, strict=True)]
    return list(zip(rest[::2], rest[1::2], strict=True))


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
