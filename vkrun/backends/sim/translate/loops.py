"""A loop: its phis, its count of passes, and the checks that tell a wait or an endless loop from progress."""

import operator
from collections.abc import Set
from functools import reduce

from vkrun.backends.sim.jit.builder import BOOL, LONG
from vkrun.backends.sim.runtime import waits
from vkrun.backends.sim.runtime.state import PASSES_PER_PAUSE
from vkrun.backends.sim.translate.context import Context
from vkrun.backends.sim.translate.exits import deciders_of
from vkrun.backends.sim.translate.flow import Block, Routine
from vkrun.backends.sim.translate.instructions.barriers import LOOP_KEY
from vkrun.backends.sim.translate.instructions.variables import leaves_of
from vkrun.backends.sim.translate.joins import Edge, arrive, join
from vkrun.backends.sim.translate.types import integer, scalar
from vkrun.backends.sim.translate.values import Place, Scalar, Variable, scalars_in
from vkrun.spirv.code import VARIABLES

PASSES = Variable(0, scalar(integer(64)))  # of all the loops of the invocation
_MIX = 0x9E3779B97F4A7C15


class Loop:
    """Making one begins its first pass. `own` are the variables of the function that it lies in."""

    def __init__(self, t: Context, routine: Routine, header: Block, entry: Edge, own: Set[Variable]) -> None:
        self._t, self._routine, self._header = t, routine, header
        stored = (
            each for each in self._variables(routine.stored_in(routine.construct(header))) if not each.cells
        )
        changing = [each for each in stored if each.id in header.live or each not in own]
        self._head, self._outer_key = t.builder.new_block(), t.variables[LOOP_KEY]
        self._earlier_passes, self._spins = t.variables[PASSES][0].data, False
        counters = (self._earlier_passes, self._outer_key[0].data * _MIX)
        entering = (*entry.carried, *(leaves_of(t, each, t.variables) for each in changing))
        joined, count = join(t, self._head, [entering], loops=True), len(entry.carried)
        arrive(t, self._head, joined, entering)
        phis = dict(zip(changing, joined[count:], strict=True))
        for variable, value in zip((PASSES, LOOP_KEY), counters, strict=True):
            phi = t.builder.phi(LONG, self._head)
            phi.add(value, t.builder.block)
            phis[variable] = (Scalar(phi),)
        t.builder.jump(self._head)
        t.tally.update(("effects", "loops"))
        self.state = Edge(self._head, 0, phis, joined[:count])
        self._tally, self._entry, t.builder.block = t.tally.copy(), t.builder.block, self._head
        passes, key = (phis[each][0].data + 1 for each in (PASSES, LOOP_KEY))
        t.variables = {**t.variables, **phis, PASSES: (Scalar(passes),), LOOP_KEY: (Scalar(key),)}

    def repeat(self, edge: Edge) -> None:
        t = self._t
        instruction, t.instruction = t.instruction, self._header.merge or self._header.terminator
        if t.tally["gathers"] > self._tally["gathers"]:
            t.call(waits.converge, t.lane, t.site())
        self._watch_progress(edge)
        self._pause_now_and_then(edge)
        arrive(t, self._head, self.state.carried, edge.carried)
        for variable, phis in self.state.variables.items():
            arrive(t, self._head, phis, leaves_of(t, variable, edge.variables))
        t.builder.jump(self._head)
        t.instruction = instruction

    def end(self) -> None:
        """In its merge block."""
        t = self._t
        t.variables = {**t.variables, LOOP_KEY: self._outer_key}
        if self._spins:
            t.put("idle", 0, t.long(0))

    def _pause_now_and_then(self, edge: Edge) -> None:
        """An innermost loop counts its own passes, so the optimizer sees that a short one never pauses."""
        t, passes = self._t, edge.variables[PASSES][0].data
        if t.tally["loops"] > self._tally["loops"]:
            own, before = None, self.state.variables[PASSES][0].data
            is_due = (passes ^ before).compare("uge", PASSES_PER_PAUSE)
        else:
            own = t.builder.phi(LONG, self._head)
            count = own + 1
            is_due = (count & PASSES_PER_PAUSE - 1).equals(0)
        t.builder.rarely(is_due, lambda: t.call(waits.pause, t.lane, t.site(), passes))
        if own:
            own.add(t.long(0), self._entry)
            own.add(count, t.builder.block)

    def _watch_progress(self, edge: Edge) -> None:
        """If a pass changes nothing that decides the loop's end, it waits for others or never ends."""
        t, deciders = self._t, deciders_of(self._t.code, self._routine, self._header)
        done = t.tally - self._tally
        pairs = zip(self._header.phis, self.state.carried, edge.carried, strict=True)
        changes = [pair for phi, *pair in pairs if phi.result in deciders.variables or not deciders.known]
        variables, is_hidden = self.state.variables.keys() - {PASSES, LOOP_KEY}, True
        if deciders.known:
            deciding = self._variables(deciders.variables)
            variables, is_hidden = variables.intersection(deciding), any(each.cells for each in deciding)
        if is_hidden and done["hidden changes"]:
            return
        changes += [
            [phis, leaves_of(t, each, edge.variables)]
            for each, phis in self.state.variables.items()
            if each in variables
        ]
        leaves = [pair for old, new in changes for pair in zip(scalars_in(old), scalars_in(new), strict=True)]
        if any(not isinstance(old, Scalar) or new.data.step_from is old.data for old, new in leaves):
            return
        alike = (old.data.bits().equals(new.data.bits()) for old, new in leaves)
        is_same = reduce(operator.and_, alike, t.builder.constant(BOOL, 1))
        if deciders.listens if deciders.known else done["listens"] or done["gathers"]:
            state = self._earlier_passes * _MIX + 1
            for _, new in leaves:
                state = (state ^ state >> 32) * _MIX + new.data.bits().resize(LONG)
            # What a subgroup exchanges does not show among the changes to memory.
            t.call(waits.spin, t.lane, t.site(), is_same.resize(LONG), 0 if done["gathers"] else state)
            self._spins = t.interface.suspends = t.interface.waits = True
        else:
            phrase = "never leaves this loop: nothing that decides its end changes"
            t.builder.rarely(is_same, lambda: t.call(waits.never_leave, t.lane, t.site(phrase)))

    def _variables(self, results: Set[int]) -> list[Variable]:
        """The invocation's own that are among the results, or that parameters among them point into."""
        t, declarations = self._t, (*VARIABLES, "OpFunctionParameter")
        places = [t.raw(each) for each in sorted(results) if t.code.definitions[each].name in declarations]
        return [*dict.fromkeys(place.variable for place in places if isinstance(place, Place))]
