"""Control flow. Calls are inlined, variables become SSA values, and dead blocks get no code."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from vkrun.backends.sim.jit import builder as llvm
from vkrun.backends.sim.jit.builder import BOOL, LONG, Value
from vkrun.backends.sim.jit.records import WORD
from vkrun.backends.sim.sites import Unmodelled
from vkrun.backends.sim.translate.context import Context
from vkrun.backends.sim.translate.flow import Block, routine_of, switch_cases
from vkrun.backends.sim.translate.instructions.barriers import LOOP_KEY
from vkrun.backends.sim.translate.instructions.variables import declare, leaves_of
from vkrun.backends.sim.translate.joins import Edge, arrive, join
from vkrun.backends.sim.translate.loops import Loop
from vkrun.backends.sim.translate.relaxed import narrowed
from vkrun.backends.sim.translate.values import (
    Result,
    Scalar,
    Variable,
    across,
    poisoned,
)
from vkrun.spirv.code import VARIABLES, Instruction

_RETURN = 0  # in the place of a label
_MOST_VALUES = 2_000_000


@dataclass(eq=False)
class _Choice:
    """A selection on what may be poison. That is no use of it, if the arms only compute values."""

    header: Block
    block: llvm.Block
    condition: Scalar
    arms: tuple[llvm.Block, llvm.Block]
    effects: int


class Call:
    """One inlined call."""

    def __init__(self, t: Context, function: int) -> None:
        self._t, self._routine = t, routine_of(t.code, function)
        self._edges: dict[int, list[Edge]] = defaultdict(list)
        self._loops: dict[int, Loop] = {}  # by the label of the header
        self._ended_loops: dict[int, Loop] = {}  # by that of the merge block
        self._choices: dict[int, _Choice] = {}
        self._locals: set[Variable] = set()

    def run(self, arguments: Sequence[Result]) -> tuple[Result, ...] | None:
        """What it returns, or None if it never does."""
        t, routine = self._t, self._routine
        outer, t.results = t.results, dict(zip(routine.parameters, arguments, strict=True))
        self._edges[routine.blocks[0].label].append(Edge(t.builder.block, 0, t.variables, ()))
        for block in routine.blocks:
            if edges := self._edges.pop(block.label, None):
                self._enter(block, edges)
                if all(map(self._translate, block.instructions)):
                    self._leave(block)
            if t.builder.size > _MOST_VALUES:
                raise Unmodelled(t.instruction, f"after {_MOST_VALUES:,} others, with every call inlined")
        for choice in self._choices.values():
            self._decide(choice, is_use=True)
        t.results, returns = outer, self._edges.pop(_RETURN, None)
        if not returns:
            return None
        returned = self._meet(returns, set()).carried
        t.variables = dict(t.variables)
        for variable in self._locals:
            t.variables.pop(variable, None)
        return returned

    def _translate(self, instruction: Instruction) -> bool:
        """Whether the code goes on after it."""
        t, name = self._t, instruction.name
        t.instruction = instruction
        if name == "OpPhi":
            return True
        if name in VARIABLES:
            result: Result = declare(t, instruction, instruction.result in self._routine.indexed)
            self._locals.add(result.variable)
        elif name == "OpFunctionCall":
            calls, t.calls = t.calls, (instruction.location, *t.calls)
            key, call_number = t.variables[LOOP_KEY], t.call_number
            t.tally["calls"] += 1
            t.call_number = 1 + t.tally["calls"] if key[0].data.constant == 0 else 0
            returned = Call(t, instruction.operands[0]).run([*map(t.raw, instruction.operands[1:])])
            t.calls, t.call_number = calls, call_number
            if returned is None:
                return False
            t.variables = {**t.variables, LOOP_KEY: key}
            result = returned[0] if returned else None
        else:
            result = t.translate(instruction)
        if t.pipeline.relaxed and t.code.is_relaxed(instruction):
            result = narrowed(t, result, t.types[instruction.type_id])
        t.results[instruction.result] = result
        return True

    def _enter(self, block: Block, edges: list[Edge]) -> None:
        t = self._t
        t.instruction = block.merge or block.terminator
        state = self._meet(edges, block.live, self._choices.pop(block.label, None))
        if loop := self._ended_loops.pop(block.label, None):
            loop.end()
        if block.heads_loop:
            loop = Loop(t, self._routine, block, state, self._locals)
            self._loops[block.label] = self._ended_loops[self._routine.blocks[block.span.stop].label] = loop
            state = loop.state
        t.results.update(zip((each.result for each in block.phis), state.carried, strict=True))
        if t.pipeline.coverage:
            at = WORD * t.interface.blocks.setdefault(block.label, len(t.interface.blocks))
            runs = t.fixed("worker", "runs")
            t.builder.store(t.builder.load(LONG, runs, at) + 1, runs, at)

    def _meet(self, edges: list[Edge], live: set[int], choice: _Choice | None = None) -> Edge:
        """Go on where the edges meet."""
        t, state = self._t, edges[0]
        if not (edges[1:] or choice):
            t.builder.block, t.variables = state.block, state.variables
            return state
        alike = state.variables
        kept = dict.fromkeys(
            each
            for edge in edges[1:]
            if edge.variables is not alike
            for each in (
                *(each for each, leaves in edge.variables.items() if alike.get(each) is not leaves),
                *(each for each in alike if each not in edge.variables),
            )
            if each.id in live or each not in self._locals
        )
        arrivals = [(*edge.carried, *(leaves_of(t, each, edge.variables) for each in kept)) for edge in edges]
        joined, target = arrivals[0], state.block
        if edges[1:]:
            target = t.builder.new_block()
            joined = join(t, target, arrivals)
            changed = [at for at, each in enumerate(joined) if each is not arrivals[0][at]]
            for edge, arrival in zip(edges, arrivals, strict=True):
                t.builder.block = edge.block
                for at in changed:
                    arrive(t, target, joined[at], arrival[at])
                t.builder.jump(target)
        t.builder.block, count = target, len(state.carried)
        if choice:
            joined = self._settle(choice, edges, arrivals, joined)
        t.variables = {
            each: leaves for each, leaves in alike.items() if each.id in live or each not in self._locals
        }
        t.variables.update(zip(kept, joined[count:], strict=True))
        return Edge(target, 0, t.variables, joined[:count])

    def _leave(self, block: Block) -> None:
        t, terminator = self._t, block.terminator
        t.instruction, name = terminator, terminator.name
        if name in ("OpReturn", "OpReturnValue"):
            self._edges[_RETURN].append(Edge(t.builder.block, 0, t.variables, (*t.operands(terminator),)))
        elif name == "OpBranch":
            self._go(block, block.targets[0])
        elif name == "OpBranchConditional":
            self._branch(block, t.value(terminator.operands[0]))
        elif name == "OpSwitch":
            selector = t.value(terminator.operands[0])
            t.use(selector, "decides a branch")
            for literal, label in switch_cases(t.code, terminator):
                if not self._go_if(block, selector.data.equals(literal), label):
                    return
            self._go(block, block.targets[0])
        elif name == "OpUnreachable":
            t.error_if(t.builder.constant(BOOL, 1), "reaches code that is declared unreachable", stops=True)
            t.builder.unreachable()
        else:
            raise Unmodelled(terminator)

    def _branch(self, block: Block, condition: Scalar) -> None:
        t = self._t
        if condition.origin and block.merge and not block.heads_loop and self._routine.is_closed(block):
            arms = t.builder.new_block(), t.builder.new_block()
            choice = _Choice(block, t.builder.block, condition, arms, t.tally["effects"])
            self._choices[block.merge.operands[0]] = choice
            for t.builder.block, label in zip(arms, block.targets, strict=True):
                self._go(block, label)
            return
        t.use(condition, "decides a branch")
        if self._go_if(block, condition.data, block.targets[0]):
            self._go(block, block.targets[1])

    def _go_if(self, block: Block, condition: Value, label: int) -> bool:
        """Whether the other way can be taken. The builder is then on it."""
        builder = self._t.builder
        if condition.constant is not None:
            if condition.constant:
                self._go(block, label)
            return not condition.constant
        taken, other = builder.new_block(), builder.new_block()
        builder.branch(condition, taken, other)
        builder.block = taken
        self._go(block, label)
        builder.block = other
        return True

    def _go(self, block: Block, label: int) -> None:
        t, target = self._t, self._routine.blocks[self._routine.positions[label]]
        carried = [t.value(each.operands[2 * each.operands[1::2].index(block.label)]) for each in target.phis]
        edge = Edge(t.builder.block, block.label, t.variables, tuple(carried))
        if label in self._loops:
            self._loops[label].repeat(edge)
        else:
            self._edges[label].append(edge)

    def _decide(self, choice: _Choice, is_use: bool) -> None:
        """End the header. Poison may be anything, so it takes the arm that computes something."""
        t, header, condition = self._t, choice.header, choice.condition.data
        instruction, t.instruction = t.instruction, header.terminator
        with t.builder.at(choice.block):
            merge = self._routine.blocks[header.span.stop].label
            if is_use:
                t.use(choice.condition, "decides a branch")
            elif merge in header.targets and choice.condition.origin:
                condition = choice.condition.origin.differs(0).choose(
                    condition.like(header.targets[1] == merge), condition
                )
            t.builder.branch(condition, *choice.arms)
        t.instruction = instruction

    def _settle(self, choice: _Choice, edges: list[Edge], arrivals: list[Result], joined: Result) -> Result:
        """All that the arms leave different is poison if the condition is, as after a select."""
        t, header, origin = self._t, choice.header, choice.condition.origin
        is_use = t.tally["effects"] != choice.effects
        self._decide(choice, is_use)
        if is_use or not origin:
            return joined
        skips = [at for at, edge in enumerate(edges) if edge.source == header.label]
        tested = t.code.definitions[header.terminator.operands[0]]
        negated = t.value(tested.operands[0]) if tested.name == "OpLogicalNot" else None

        def settle(result: Scalar, skipped: Scalar) -> Result:
            if result is skipped or not isinstance(result, Scalar):
                return result
            is_own = skips and (skipped is choice.condition or skipped is negated)
            if is_own:  # `&&` or `||`, whose right side may decide alone
                skips_if_true = header.targets[0] == self._routine.blocks[header.span.stop].label
                return poisoned(
                    result, result.data.equals(skips_if_true != (skipped is negated)).choose(0, origin)
                )
            settled = poisoned(result, origin)
            settled.may_be_unset = result.may_be_unset
            return settled

        return across(settle, joined, arrivals[skips[0] if skips else 0])
