"""Following a program's commands: simulating those that have a snapshot, and ordering all."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from vkrun.check.watch import wording
from vkrun.check.watch.footprints import Footprints
from vkrun.check.watch.ordering import Done, Ordering
from vkrun.check.watch.tally import Tally
from vkrun.check.watch.trial import Trial, simulate
from vkrun.frontends.watch.capture import Capture
from vkrun.frontends.watch.commands import (
    Access,
    Barrier,
    Command,
    GraphicsTarget,
    Launch,
    Recorded,
    ResetEvent,
    SetEvent,
    Transfer,
)
from vkrun.frontends.watch.pipelines import Pipeline
from vkrun.frontends.watch.plans import Replica
from vkrun.frontends.watch.resources import Resource
from vkrun.frontends.watch.snapshots import Snapshot
from vkrun.frontends.watch.timeline import (
    Acquired,
    Destroyed,
    Device,
    Run,
    Seen,
    SetUpdated,
    Signal,
    Timeline,
    Wait,
)
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import Error
from vkrun.ir.findings import Finding, Severity, weak

# After one of these, it is not known what a dispatch has bound or whether it runs.
_CHANGES_DISPATCHES = re.compile("Descriptor|Heap|PushData|Conditional")


@dataclass
class Findings:
    """Of all the processes of a program."""

    timeout: float  # for the simulations of one pipeline
    keeps_examples: bool = False
    is_poisoned: bool = False
    on_progress: Callable[[], None] = lambda: None
    tallies: dict[Pipeline | str, Tally] = field(default_factory=dict)
    devices: Counter[DeviceInfo] = field(default_factory=Counter)  # with the dispatches of each
    commands: int = 0

    @property
    def checked(self) -> int:
        return sum(each.checked for each in self.tallies.values())

    def of(self, command: Command) -> Tally:
        pipeline = command.pipeline if isinstance(command, Launch) else None
        if (pipeline or command.name) not in self.tallies:
            self.tallies[pipeline or command.name] = Tally(
                pipeline.name if pipeline else command.name, pipeline
            )
        return self.tallies[pipeline or command.name]

    def finish(self) -> None:
        for tally in self.tallies.values():
            if tally.pipeline and not tally.checked and not tally.has_gap:
                tally.add(
                    weak("no dispatch was simulated: none was seen to run, or there was no room for its data")
                )


class Process:
    def __init__(self, capture: Capture, findings: Findings) -> None:
        self._timeline, self._findings = Timeline(capture), findings
        self._ordering, self._footprints = Ordering(), Footprints(capture)
        self._knows_all_writes = True
        self._unmet = {number: found for (number, _), found in self._timeline.snapshots.items()}

    def check(self) -> None:
        ordering = self._ordering
        for step in self._timeline:
            match step:
                case Run():
                    # A secondary may run twice in one primary. Its snapshots are of the last time.
                    last = {each.snapshot: each for each in step.commands if isinstance(each, Launch)}
                    for command in step.commands:
                        self._execute(step, command, last)
                case Signal(queue, token, value, stages):
                    ordering.signal(queue, token, value, stages, flushes=True)
                case Wait(queue, token, value, stages):
                    ordering.wait(queue, token, value, stages)
                case Seen(token, value):
                    ordering.seen(token, value)
                case ResetEvent(event):
                    ordering.reset(event)
                case Acquired(image):
                    ordering.forget(image.space)
                case Destroyed(resource):
                    self._check_idle(resource)
                case SetUpdated(run, pipeline):
                    self._check_finished(run, pipeline)
        for name in self._timeline.unseen:
            self._findings.of(Command(name)).add(weak(f"the layer could not record whether {name} was used"))

    def _execute(self, run: Run, command: Recorded, last: dict[int, Launch]) -> None:
        match command:
            case Barrier():
                self._ordering.barrier(run.queue, command)
            case SetEvent(event, stages):
                self._ordering.signal(run.queue, event, 0, stages, flushes=False)
            case ResetEvent(event):
                self._ordering.reset(event)
            case GraphicsTarget(resource):
                resource.space.written |= resource.bytes()
            case Transfer():
                self._check_resources(command, (access.resource for access in command.accesses))
                self._order(run, command, command.accesses)
                self._transfer(command)
            case Launch():
                self._check_resources(command, command.resources)
                self._order(run, command, self._launch(run, command, last[command.snapshot] is command))
            case _:
                self._findings.of(command).add(wording.not_understood(command.name))
                self._knows_all_writes = False

    def _transfer(self, transfer: Transfer) -> None:
        """A copy of what was never written is not written either."""
        for source, target in transfer.copies:
            space = source.resource.space
            if space is target.resource.space and source.spans.meets(target.spans):
                self._findings.of(transfer).add(wording.copy_onto_itself(transfer, source, target), "overlap")
            known = space.written | space.mapped
            if known.covers(source.spans):
                target.resource.space.written |= target.spans
            else:
                target.resource.space.written |= (known & source.spans).shifted(
                    target.spans.start - source.spans.start
                )
        if not transfer.copies:
            _mark_written(transfer.accesses)

    def _launch(self, run: Run, launch: Launch, owns_snapshot: bool) -> list[Access]:
        tally, device = self._findings.of(launch), run.queue.device
        tally.dispatches += 1
        self._findings.devices[device.info] += 1
        for name in launch.after_unknown:
            tally.add(wording.not_understood(name))
        if is_stale := launch.pipeline in run.updated:
            tally.add(weak("a dispatch whose descriptors changed after it was recorded is not simulated"))
            if not run.updated[launch.pipeline]:
                tally.add(wording.updated_late(launch.pipeline.name))
        if is_stale or any(map(_CHANGES_DISPATCHES.search, launch.after_unknown)):
            self._knows_all_writes = False
            return []
        found = self._timeline.snapshots.get((launch.snapshot, run.number)) if owns_snapshot else None
        # A command buffer that is submitted again while it runs overwrites its snapshots. A later run's data
        # cannot judge this one, but it does show which bytes the dispatch touches.
        later = self._unmet.pop(launch.snapshot, None)
        if (either := found or later) and (trial := self._simulate(launch, either, device)):
            accesses = self._footprints.measured(trial)
            if found:
                tally.count(trial, self._findings.keeps_examples)
                self._findings.on_progress()
                _mark_written(accesses)
                return accesses
        guess = self._footprints.guessed(launch, device.addressable.values())
        _mark_written(guess.possible)  # the data may lead it elsewhere than the likely bytes
        return guess.likely

    def _simulate(self, launch: Launch, found: tuple[bool, int], device: Device) -> Trial | None:
        snapshot = Snapshot(self._timeline, *found, self._findings.is_poisoned)
        tally, start = self._findings.of(launch), time.monotonic()
        if (left := self._findings.timeout - tally.seconds) <= 0:
            return None
        try:
            replica = Replica(launch, snapshot, device.addressable.values())
            return simulate(replica, device, start + left, self._knows_all_writes)
        except Error as error:
            tally.add(weak(f"{launch} was not simulated: {error}"), "unsupported")
            return None
        finally:
            tally.seconds += time.monotonic() - start

    def _order(self, run: Run, command: Command, accesses: list[Access]) -> None:
        done = Done(command, run.queue, run.number)
        self._findings.commands += 1
        for access in accesses:
            for conflict in self._ordering.conflicts(run.queue, access):
                earlier = conflict.earlier.command
                tally = self._findings.of(
                    earlier if isinstance(earlier, Launch) and isinstance(command, Transfer) else command
                )
                # A fault that is certain takes the place of a suspicion of it.
                pair, certain = (earlier.name, command.name), access.certain and conflict.access.certain
                if not (tally.knows((pair, True)) or tally.knows((pair, certain))):
                    tally.discard((pair, False))
                    tally.add(wording.hazard(done, access, conflict), (pair, certain))
        for access in accesses:
            self._ordering.add(done, access)

    def _check_resources(self, command: Command, resources: Iterable[Resource]) -> None:
        for overrun in command.overruns:
            self._findings.of(command).add(
                Finding("bounds", Severity.ERROR, f"{command} {overrun}"), "overrun"
            )
        for resource in resources:
            if resource.is_gone:
                self._findings.of(command).add(wording.use_after_free(command, resource), "freed")

    def _check_finished(self, run: int, pipeline: Pipeline) -> None:
        for _, (command, _, its_run) in self._ordering.in_flight():
            if its_run == run and isinstance(command, Launch) and command.pipeline == pipeline:
                self._findings.of(command).add(wording.updated_in_flight(command), "set in flight")

    def _check_idle(self, resource: Resource) -> None:
        for access, done in self._ordering.in_flight():
            if access.certain and resource in (access.resource, access.resource.memory):
                self._findings.of(done.command).add(
                    wording.destroyed_in_flight(resource, done, access), "in flight"
                )


def _mark_written(accesses: list[Access]) -> None:
    for access in accesses:
        if access.writes:
            access.resource.space.written |= access.spans
