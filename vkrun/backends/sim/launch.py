"""Running one dispatch.

It starts on one thread, with code that was quick to compile. If it turns out to be long, it goes on with
optimized code, and on every core unless its workgroups communicate. Neither changes what is found.
"""

import ctypes
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from vkrun.backends.sim.binding import Bound
from vkrun.backends.sim.jit import linker
from vkrun.backends.sim.jit.linker import Effort
from vkrun.backends.sim.jit.primitives import Function
from vkrun.backends.sim.options import Options
from vkrun.backends.sim.runtime import events, scheduler
from vkrun.backends.sim.runtime.state import READER_BUCKETS, SITE_BITS, Event, Launch, Reach, Status, Worker
from vkrun.backends.sim.sampling import workgroup_order
from vkrun.backends.sim.translate.program import Program
from vkrun.host.cpu import cores
from vkrun.ir.plan import Array, Dispatch
from vkrun.spirv.code import read_code

_SLICE = 1 << 18  # of work, between two looks at the clock
_SHUFFLED_RESIDENTS = 4
_LEAST_TIME_BITS = 8
_MOST_STACK_BYTES, _MOST_ALLOCATED_BYTES = 1 << 32, 1 << 32
_SECONDS_TO_OPTIMIZE_A_VALUE, _SECONDS_TO_OPTIMIZE_HOT_ENTRIES, _SECONDS_TO_OPTIMIZE_ALL = 100e-6, 0.1, 0.5
_WORTH_OPTIMIZING = 1 << 22  # invocations
_EVIDENCE = 0.04  # of that cost, for which the pace must have been measured
_WORTH_THREADS = 0.02  # seconds
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


class TooLarge(Exception):
    """For the simulator's own records."""


class Restart(Exception):
    """The Plan is better simulated anew, by what this attempt has shown."""


class Run:
    def __init__(
        self, dispatch: Dispatch, number: int, program: Program, bound: Bound, options: Options
    ) -> None:
        self._program, self._bound, self._options = program, bound, options
        self.workgroups, invocations = math.prod(dispatch.groups), math.prod(dispatch.local_size)
        interface, code = program.interface, read_code(dispatch.module)
        self.stride = 1 << (max(invocations, program.pipeline.subgroup_size) - 1).bit_length()
        time_shift = SITE_BITS + (self.workgroups * self.stride).bit_length()
        if time_shift > 63 - _LEAST_TIME_BITS or program.stack_bytes * invocations > _MOST_STACK_BYTES:
            raise TooLarge
        listens = bool(code.asking_atomics)
        is_sampled = math.isfinite(options.sample) and not interface.waits  # a wait needs those before it
        is_shuffled = options.seed > scheduler.BACKWARDS and interface.communicates
        self._launch = launch = Launch(dispatch=number, stride=self.stride, time_shift=time_shift)
        launch.set(
            stack_bytes=program.stack_bytes,
            descriptors=bound.descriptors,
            slots=bound.slots,
            slot_count=len(bound.slots),
            no_texture=bound.no_texture,
            shared=bound.shared,
            shared_count=len(bound.shared),
            traits=program.traits,
            invocations=invocations,
            subgroup_size=program.pipeline.subgroup_size if code.uses_subgroups else self.stride,
            matrix_words=8 * interface.matrix_elements,
            invocation_bits=(1 << time_shift) - (1 << SITE_BITS),
            tracks=program.pipeline.tracks,
            suspends=interface.suspends,
            fences=interface.fences,
            strict=code.chose_vulkan_memory_model,
            orders=interface.orders,
            near_orders=interface.near_orders,
            least_reach=Reach.SUBGROUP if interface.fences_subgroups else Reach.WORKGROUP,
            listens=listens,
            seed=options.seed,
            residents=_SHUFFLED_RESIDENTS if is_shuffled else 1,
            order=workgroup_order(dispatch.groups, options.seed, is_sampled),
            count=self.workgroups,
            releases=np.zeros(3 * self.workgroups, np.int64) if listens else None,
            flushes=np.zeros(3 * self.workgroups, np.int64) if listens else None,
        )
        if listens and interface.fences and interface.communicates:
            launch.set(readers=np.zeros(READER_BUCKETS, np.int64))
        for axis, size in enumerate(dispatch.groups):
            launch.grid[axis] = size
        self.workers: list[Worker] = []
        self.runs: list[Array] = []  # for each worker, of each block
        self._heads: list[Array] = []
        is_wide = self.workgroups * invocations >= _WORTH_OPTIMIZING
        self._use_code(max(program.effort, Effort.HOT if is_wide else Effort.NOTHING))

    @property
    def finished(self) -> int:
        return sum(worker.finished for worker in self.workers)

    @property
    def work(self) -> int:
        return sum(worker.work for worker in self.workers)

    @property
    def status(self) -> Status:
        """RUNNING if it was cut short."""
        statuses = {Status(worker.status) for worker in self.workers}
        return min(statuses - {Status.RUNNING, Status.FINISHED}, default=min(statuses))

    def events(self) -> Iterator[Event]:
        for heads in self._heads:
            for address in heads[heads != 0].tolist():
                event = Event.at(address)
                while event:
                    yield event
                    event = event.sibling

    def execute(self, most_work: float, may_fork: bool, may_restart: bool, tick: Callable[[], None]) -> None:
        """`tick` is called now and then, on this thread."""
        first, interface = self._add_worker(), self._program.interface
        may_fork &= math.isinf(most_work) and not (interface.communicates or interface.waits)
        others: list[Future[None]] = []
        with ThreadPoolExecutor(cores()) as pool:
            try:
                while self._go_on(first, most_work):
                    tick()
                    left = self._seconds_left(first, most_work)
                    is_ready = self._review_code(left, may_restart) and left > _WORTH_THREADS
                    if may_fork and is_ready and self.workgroups > self.finished + 1:
                        others, may_fork = self._fork(pool), False
                for other in others:
                    other.result()
            finally:
                self._launch.halted = True

    def release(self) -> None:
        """The events go too."""
        for worker in self.workers:
            self._entry(events.release)(worker.address, 0)

    def _review_code(self, left: float, may_restart: bool) -> bool:
        """Optimize if the seconds left would repay it. False while unoptimized code is likely to go soon."""
        cost = _cost_of_optimizing(self._program, self._effort)
        if left > cost and time.thread_time() - self._last_change[0] >= _EVIDENCE * cost:
            self._use_code(Effort(self._effort + 1))
            if may_restart and not self.finished and (self._effort is Effort.HOT or self._program.needs_all):
                raise Restart
        return left <= cost or self._effort is not Effort.NOTHING

    def _seconds_left(self, worker: Worker, most_work: float) -> float:
        """At the pace of the present code. A first workgroup that has not ended counts as half done."""
        share = min((self.workgroups - self.finished) / max(self.finished, 0.5), most_work / self.work)
        start, work = self._last_change
        return share * self.work * (time.thread_time() - start) / max(worker.work - work, 1)

    def _fork(self, pool: ThreadPoolExecutor) -> list[Future[None]]:
        for memory in self._bound.memories:
            memory.contended = memory.uses != 0
        return [pool.submit(self._finish, self._add_worker()) for _ in range(cores() - 1)]

    def _finish(self, worker: Worker) -> None:
        while self._go_on(worker, math.inf):
            pass

    def _go_on(self, worker: Worker, most_work: float) -> bool:
        self._run(worker.address, int(min(_SLICE, most_work)))
        if worker.allocated > _MOST_ALLOCATED_BYTES:
            worker.status = Status.OUT_OF_ROOM
        if worker.status not in (Status.RUNNING, Status.FINISHED):
            self._launch.halted = True
        is_cut = self._launch.halted or worker.work > most_work or time.monotonic() > self._options.deadline
        return worker.status == Status.RUNNING and not is_cut

    def _add_worker(self) -> Worker:
        interface = self._program.interface
        self._heads.append(np.zeros(len(interface.sites), np.int64))
        self.runs.append(np.zeros(len(interface.blocks) + 16, np.int64))  # apart from another thread's
        self.workers.append(Worker(launch=self._launch, events=self._heads[-1], runs=self.runs[-1]))
        return self.workers[-1]

    def _use_code(self, effort: Effort) -> None:
        """Workgroups that have started keep the code that they have."""
        self._launch.code, self._effort = self._program.address(effort), effort
        self._run = self._entry(scheduler.run)
        self._last_change = time.thread_time(), self.workers[0].work if self.workers else 0

    def _entry(self, function: Function) -> Callable[[int, int], None]:
        entry: Callable[[int, int], None] = _ENTRY(linker.address_of(function, self._effort))
        return entry


def _cost_of_optimizing(program: Program, effort: Effort) -> float:
    """In seconds, of the next effort. Where that is unlikely to help, it counts several times."""
    if effort is Effort.NOTHING:
        library = 0 if linker.has_optimized(scheduler.run) else _SECONDS_TO_OPTIMIZE_HOT_ENTRIES
        return library + _SECONDS_TO_OPTIMIZE_A_VALUE * program.size
    return math.inf if effort is Effort.ALL else _SECONDS_TO_OPTIMIZE_ALL * (1 if program.needs_all else 6)
