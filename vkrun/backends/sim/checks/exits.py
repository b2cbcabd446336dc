"""What the end of a loop depends on. If none of that changes from pass to pass, the loop never ends."""

from functools import lru_cache

from vkrun.backends.sim.code import Code, Instruction
from vkrun.backends.sim.flow import Block
from vkrun.backends.sim.layout import Storage

_OPAQUE = ("OpFunctionCall", "OpGroup", "OpSubgroup", "OpCooperative")


class Deciders:
    """A backward slice from the loop's exits, through data and through branches."""

    def __init__(self, code: Code, loop: tuple[Block, ...]) -> None:
        self._code, self._start = code, loop[0].span.start
        self._blocks = dict(enumerate(loop, self._start))
        self._positions = {block.label: at for at, block in self._blocks.items()}
        self._homes = {each: at for at, block in self._blocks.items() for each in block.instructions}
        self.variables: set[int] = set()  # the invocation's own, and the header's phis
        self.reads: list[Instruction] = []  # of memory
        self.known = True  # nothing else counts
        self._waiting: list[int] = []
        for at, block in self._blocks.items():
            if not block.targets or not all(label in self._positions for label in block.targets):
                self._need_to_reach(at)
        seen = set()
        while self._waiting:
            instruction = code.definitions.get(self._waiting.pop())
            if instruction in self._homes and instruction not in seen:
                seen.add(instruction)
                self._need(instruction)

    def _need(self, instruction: Instruction) -> None:
        name, operands, code = instruction.name, instruction.operands, self._code
        if name == "OpUGreaterThanEqual" and code.literal(operands[1]) == 0:
            return
        self._waiting += operands
        if name == "OpPhi":
            if self._homes[instruction] == self._start:
                self.variables.add(instruction.result)
            for label in self._positions.keys() & operands[1::2]:
                self._need_to_reach(self._positions[label])
        elif name == "OpLoad":
            root = code.definitions[code.root(operands[0])]
            storage = code.definitions[root.type_id].operands[0]
            if storage in (Storage.FUNCTION, Storage.PRIVATE):
                self._need_variable(root, storage)
            elif storage not in (Storage.PUSH_CONSTANT, Storage.INPUT, Storage.UNIFORM_CONSTANT):
                self.reads.append(instruction)
        elif name.startswith(("OpAtomic", "OpImage")):
            self.reads.append(instruction)
        elif name.startswith(_OPAQUE):
            self.known = False

    def _need_variable(self, variable: Instruction, storage: int) -> None:
        self.known &= variable.name == "OpVariable"
        self.variables.add(variable.result)
        for other, at in self._homes.items():
            roots = {self._code.root(each) for each in other.operands if each in self._code.definitions}
            if other.name == "OpStore" and variable.result in roots:
                self._waiting += other.operands
                self._need_to_reach(at)
            elif other.name in ("OpFunctionCall", "OpCopyMemory", "Modf", "Frexp"):
                self.known &= variable.result not in roots and storage != Storage.PRIVATE

    def _need_to_reach(self, position: int) -> None:
        """The branches around that block count, and those before it that may jump past it."""
        for at in range(self._start, position + 1):
            block = self._blocks[at]
            if len(block.targets) > 1 and (position in block.span or self._jumps_out(block)):
                self._waiting.append(block.terminator.operands[0])

    def _jumps_out(self, header: Block) -> bool:
        targets = (label for at in header.span for label in self._blocks[at].targets)
        inside = range(header.span.start, header.span.stop + 1)
        return not header.span or any(self._positions.get(label) not in inside for label in targets)


deciders_of = lru_cache(256)(Deciders)
