"""Two accesses to one cell with no order between them, of which one writes and not both are atomic."""

import numpy as np

from vkrun.backends.sim.checks.coherence import has_narrow_scope, is_coherent
from vkrun.backends.sim.checks.event import Access, Use
from vkrun.backends.sim.checks.history import History
from vkrun.backends.sim.checks.ordering import TIME_SHIFT, Ordering, Reach
from vkrun.backends.sim.checks.report import Report, refer
from vkrun.backends.sim.code import Code, Instruction
from vkrun.backends.sim.lanes import Batch, Mask
from vkrun.backends.sim.memory import Memory, Space
from vkrun.ir.findings import Severity
from vkrun.ir.plan import Array

_RIVALS = {
    Use.READ: (Use.WRITE, Use.ATOMIC_WRITE),
    Use.WRITE: (Use.READ, Use.ATOMIC_READ, Use.ATOMIC_WRITE),  # and other writes, which may agree
    Use.ATOMIC_READ: (Use.WRITE,),
    Use.ATOMIC_WRITE: (Use.WRITE, Use.READ),
}
_REMEDIES = {Space.BUFFER: "memoryBarrierBuffer()", Space.IMAGE: "memoryBarrierImage()"}


class Races:
    def __init__(self, report: Report) -> None:
        self._report = report

    def begin_dispatch(self, code: Code) -> None:
        self._code = code
        self.ordering = Ordering()
        self._histories: dict[Memory, History] = {}
        self._instructions: list[Instruction] = []  # by time

    def begin_batch(self, batch: Batch, turn_order: slice) -> None:
        self.ordering.begin(batch, turn_order)
        self._histories = {
            m: history for m, history in self._histories.items() if m.space is not Space.SHARED
        }
        self._agreed: dict[int, Mask] = {}  # by time, the lanes that wrote the same value together

    def barrier(self, mask: Mask, spaces: list[Space], memory_reach: Reach, reach: Reach) -> None:
        self.ordering.meet(mask, spaces, memory_reach, reach)
        if self.ordering.all_met(Space.SHARED):
            for memory, history in self._histories.items():
                if memory.space is Space.SHARED:
                    history.settle()

    def observe(self, access: Access) -> None:
        """Any access but a plain write."""
        if access.memory.constant:
            return
        history, lanes, stamps = self._begin(access)
        cells, itemsize = access.kept(access.cells), access.dtype.itemsize
        if not history.uses.isdisjoint(_RIVALS[access.use]):
            self._check_rivals(access, history, history.split(cells, itemsize), lanes, np.True_)
        if access.use is Use.READ and self.ordering.hands_over(access.memory.space):
            self._check_coherence(access, history, history.split(cells, itemsize), lanes)
        if cells.size:
            history.remember(access.use, cells, itemsize, stamps)
        if access.memory.space is not Space.SHARED and has_narrow_scope(self._code, access.instruction):
            self._check_scope(access, history, history.split(cells, itemsize), lanes)

    def observe_write(self, access: Access, before: Array, bits: Array) -> None:
        """Once it is done. `before` is what the cells held."""
        history, lanes, stamps = self._begin(access)
        scalars = access.kept(access.cells)
        cells = history.split(scalars, access.dtype.itemsize)
        (last,), harmful = history.tables(Use.WRITE), np.True_
        if Use.WRITE in history.uses:
            earlier = last[cells]
            clash = self.ordering.unordered(earlier, lanes, access.memory.space)
            if clash.any():
                self._report_writes(access, clash, before == bits, earlier, lanes)
                harmful = ~(clash & (before == bits))  # to those that wrote the value and then read it
        self._check_rivals(access, history, cells, lanes, harmful)
        history.uses.add(Use.WRITE)
        last[cells] = stamps
        winners = last[cells]  # a scatter hides two lanes that write one cell
        if (clash := winners != stamps).any():
            self._report_writes(
                access, clash, access.memory.bytes.view(bits.dtype)[scalars] == bits, winners, lanes
            )

    def _begin(self, access: Access) -> tuple[History, Array, Array]:
        memory, itemsize = access.memory, access.dtype.itemsize
        if memory not in self._histories:
            self._histories[memory] = History(memory, self.ordering, itemsize)
        self._histories[memory].narrow_to(itemsize)
        self._instructions.append(access.instruction)
        lanes = access.kept(access.mask.lanes)
        return self._histories[memory], lanes, self.ordering.stamp(lanes)

    def _check_rivals(
        self, access: Access, history: History, cells: Array, lanes: Array, harmful: Array | np.bool_
    ) -> None:
        for rival in _RIVALS[access.use]:
            for table in history.tables(rival) if rival in history.uses else ():
                earlier = table[cells]
                clash = self.ordering.unordered(earlier, lanes, access.memory.space) & harmful
                if clash.any() and access.use is Use.READ:
                    for time in self._agreed.keys() & np.unique(earlier[clash] >> TIME_SHIFT).tolist():
                        clash &= ~((earlier >> TIME_SHIFT == time) & self._agreed[time].flags[lanes])
                if clash.any():
                    self._report_race(access, rival, Severity.ERROR, clash, earlier, lanes)
                    break

    def _check_coherence(self, access: Access, history: History, cells: Array, lanes: Array) -> None:
        """What another workgroup handed over may still lie in its cache, or be stale in the reader's."""
        if Use.WRITE not in history.uses:
            return
        earlier = history.tables(Use.WRITE)[0][cells]
        handed = (earlier != 0) & self.ordering.apart(earlier, lanes, Reach.WORKGROUP)
        handed &= ~self.ordering.unordered(earlier, lanes, access.memory.space)
        for time in np.unique(earlier[handed] >> TIME_SHIFT).tolist():
            if not all(
                is_coherent(self._code, each) for each in (access.instruction, self._instructions[time - 1])
            ):
                stale = handed & (earlier >> TIME_SHIFT == time)
                remark = "but not both accesses are `coherent`, so a cache may hide the write"
                self._add(access, Use.WRITE, Severity.WARNING, stale, earlier, lanes, remark)

    def _check_scope(self, access: Access, history: History, cells: Array, lanes: Array) -> None:
        for table in history.tables(Use.ATOMIC_WRITE):
            earlier = table[cells]
            clash = self.ordering.apart(earlier, lanes, Reach.WORKGROUP)
            if (clash := clash & self.ordering.unordered(earlier, lanes, access.memory.space)).any():
                remark = "but this atomic's scope does not reach another workgroup"
                self._add(access, Use.ATOMIC_WRITE, Severity.ERROR, clash, earlier, lanes, remark)
                return

    def _report_writes(self, access: Access, clash: Array, same: Array, earlier: Array, lanes: Array) -> None:
        if (differs := clash & ~same).any():
            self._report_race(access, Use.WRITE, Severity.ERROR, differs, earlier, lanes)
        else:
            self._agreed[self.ordering.now] = access.mask
            self._report_race(access, Use.WRITE, Severity.WARNING, clash, earlier, lanes)

    def _report_race(
        self, access: Access, rival: Use, severity: Severity, clash: Array, earlier: Array, lanes: Array
    ) -> None:
        if self.ordering.apart(earlier, lanes, Reach.WORKGROUP).flat[clash.argmax()]:
            lack = "and workgroups run in no order"
            if self.ordering.hands_over(access.memory.space):
                lack = "and no memory barrier and atomics hand it over from that workgroup"
        elif remedy := _REMEDIES.get(access.memory.space):
            lack = f"with no {remedy} and barrier() between them"
        else:
            lack = "with no barrier between them"
        agreement = "; both write the same value" if severity is Severity.WARNING else ""
        self._add(access, rival, severity, clash, earlier, lanes, lack + agreement)

    def _add(
        self,
        access: Access,
        rival: Use,
        severity: Severity,
        clash: Array,
        earlier: Array,
        lanes: Array,
        remark: str,
    ) -> None:
        first = np.unravel_index(clash.argmax(), clash.shape)
        stamp, lane = int(earlier[first]), int(np.broadcast_to(lanes, clash.shape)[first])
        site = self._instructions[(stamp >> TIME_SHIFT) - 1].site
        sentence = (
            f"{access.mask.batch.name(lane)} {access.use.value[0]} {access.name().at(lane)}, which "
            f"{self.ordering.name(stamp)} {rival.value[1]} {refer(site, access.site)}, {remark}"
        )
        count = int(clash.reshape(-1, clash.shape[-1]).any(axis=0).sum())
        self._report.add(
            "race", severity, (access.site, site), sentence, subject=access.memory.name, count=count
        )
