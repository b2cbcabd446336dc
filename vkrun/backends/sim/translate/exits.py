"""What the end of a loop depends on. If none of that changes in a pass, the loop cannot end by itself."""

from functools import lru_cache

from vkrun.backends.sim.translate.flow import OWN, Block, Routine
from vkrun.spirv.code import Code, Instruction

_OPAQUE = ("OpFunctionCall", "OpCopyMemory", "OpReadClock", "Modf", "Frexp")
_SHARING = ("OpAtomic", "OpImageRead", "OpGroup", "OpSubgroup", "OpCooperative")
_WRITING = ("OpAtomic", "OpImageWrite", "OpCooperativeMatrixStore", "OpFunctionCall", "OpCopyMemory")


class Deciders:
    """A backward slice from the loop's exits, through data and through branches."""

    def __init__(self, code: Code, routine: Routine, header: Block) -> None:
        self._code, self._start = code, header.span.start
        self._blocks = dict(enumerate(routine.construct(header), self._start))
        self._positions = {block.label: at for at, block in self._blocks.items()}
        self._homes = {each: at for at, block in self._blocks.items() for each in block.instructions}
        self.variables: set[int] = set()  # the invocation's own, and the header's phis
        self.listens = False  # to memory that may change, or to other invocations
        self.known = True  # nothing else counts
        self._waiting: list[int] = []
        self._seen: set[Instruction] = set()
        self._reached: set[int] = set()
        for at, block in self._blocks.items():
            if not block.targets or not all(label in self._positions for label in block.targets):
                self._need_to_reach(at)
        self._follow()
        if self.listens:  # then what the loop writes may end it, or end another's wait
            for each, at in self._homes.items():
                is_store = each.name == "OpStore" and code.storage(each.operands[0]) not in OWN
                if is_store or each.name.startswith(_WRITING):
                    self._need(each)
                    self._need_to_reach(at)
            self._follow()

    def _follow(self) -> None:
        while self._waiting and self.known:
            instruction = self._code.definitions.get(self._waiting.pop())
            if instruction in self._homes and instruction not in self._seen:
                self._seen.add(instruction)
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
        elif name == "OpLoad" and code.storage(operands[0]) in OWN:
            self._need_variable(code.root(operands[0]))
        elif name == "OpLoad":
            self.listens |= not code.is_constant(operands[0])
        elif name.startswith(_SHARING):
            self.listens = True
        elif name.startswith(_OPAQUE):
            self.known = False

    def _need_variable(self, variable: int) -> None:
        if variable in self.variables:
            return
        self.variables.add(variable)
        for at, block in self._blocks.items():
            for other in block.instructions if variable in block.stored else ():
                self.known &= not other.name.startswith(_OPAQUE)
                if other.name == "OpStore" and self._code.root(other.operands[0]) == variable:
                    self._waiting += other.operands
                    self._need_to_reach(at)

    def _need_to_reach(self, position: int) -> None:
        """The branches around that block count, and those before it that may jump past it."""
        for at in range(self._start, position + 1):
            block = self._blocks[at]
            if (
                len(block.targets) > 1
                and at not in self._reached
                and (position in block.span or self._jumps_out(block))
            ):
                self._reached.add(at)
                self._waiting.append(block.terminator.operands[0])

    def _jumps_out(self, header: Block) -> bool:
        inside = range(header.span.start, header.span.stop + 1)
        targets = (label for at in header.span for label in self._blocks[at].targets)
        return not header.span or any(self._positions.get(label) not in inside for label in targets)


deciders_of = lru_cache(4096)(Deciders)
