"""From the events that the machine code has recorded to findings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vkrun.backends.sim.memory import Buffer, Slots
from vkrun.backends.sim.report import Report, refer
from vkrun.backends.sim.runtime.access import ROBUST_ZEROS
from vkrun.backends.sim.runtime.state import (
    MOST_DETAILS,
    REPORTED,
    SITE_BITS,
    SITE_MASK,
    UNSAMPLED,
    Event,
    Kind,
    Trait,
    Use,
)
from vkrun.backends.sim.sites import Site
from vkrun.ir.findings import Severity
from vkrun.ir.plan import Array, Dispatch, Grid, Spec

_VERBS = {
    Use.READ: ("reads", "read"),
    Use.WRITE: ("writes", "wrote"),
    Use.ATOMIC_READ: ("atomically reads", "atomically read"),
    Use.ATOMIC_WRITE: ("atomically changes", "atomically changed"),
}
_REMARKS = {
    Kind.INCOHERENT: "but not both accesses are `coherent`, so a cache may hide the write",
    Kind.UNAVAILABLE: "but nothing between them makes the write available that far (MakeAvailable)",
    Kind.INVISIBLE: "but nothing between them makes the write visible (MakeVisible)",
    Kind.NARROW_SCOPE: "but the scope of one of these atomics does not reach the other invocation",
    Kind.ALIASED: "but through another variable, and one of the two is `restrict`",
}
_CONFLICTS = (Kind.RACE, Kind.SAME_VALUE, *_REMARKS)
_UNRELEASED = (
    "and no release and acquire order them; each side needs a memory barrier beside its atomic, "
    "for this kind of memory and with the scope of the device"
)
_LOCKSTEP = (
    "which has left it; where a subgroup runs in lockstep, none leaves before all do, so the wait never "
    "ends. Let one invocation of a subgroup wait, or do the work inside the loop"
)
_WAITS = {
    Kind.DEADLOCK: "waits in this loop for ever: all that could end the wait have ended, or wait too",
    Kind.STARVED: (
        "waits in this loop for a workgroup that has not started, which a device need not start before this "
        "one ends; let each workgroup draw its place in the order from an atomic counter"
    ),
}
_CAUSES = {Kind.STRAY_READ: "bounds", Kind.UNWRITTEN: "uninitialized", Kind.UNDEFINED: "undefined"}


@dataclass(frozen=True)
class Scene:
    """What it takes to understand the events of one dispatch."""

    dispatch: Dispatch
    sites: Sequence[Site]
    stride: int
    listens: bool

    def name(self, invocation: int) -> str:
        workgroup, local = divmod(invocation, self.stride)
        local_size, grid = self.dispatch.local_size, self.dispatch.groups
        return f"invocation {_point(local, local_size)} of workgroup {_point(workgroup, grid)}"


class Diagnosis:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self.report, self.ignored = Report(), Report()  # the second has what only reaches an output's padding
        self.scenes: dict[int, Scene] = {}
        self.strays_by_address = False  # which no robust access guards
        self._racing: set[tuple[int, int]] = set()  # dispatches and sites
        self._blamed: set[tuple[int, int]] = set()
        self._stray_reads: list[Event] = []

    def read(self, events: Iterable[Event]) -> None:
        """Of one dispatch. The lowest invocation is the example, and races come before what they cause."""
        for event in sorted(events, key=_precedence):
            scene, kind = self.scenes[event.dispatch], event.kind
            site, robustness = scene.sites[event.site], self._robustness(event)
            if kind in _CONFLICTS:
                self._conflict(scene, event)
            elif kind == Kind.POISON_USED:
                effect = f"{site.phrase} in {scene.name(event.invocation)}"
                self._blame(self.report, event.other, [site], effect, event.count)
            elif kind == Kind.STRAY_READ and site.kind != "image" and not robustness:  # else it is safe
                self._stray_reads.append(event)
            elif kind not in _CAUSES:
                finding, sentence = self._fault(scene, event)
                severity = Severity.WARNING if robustness == ROBUST_ZEROS else Severity.ERROR
                subject = f"{kind} {site.traits & Use.WRITE}"
                self.report.add(finding, severity, [site], sentence, subject, event.count)

    def check_output(
        self, buffer: Buffer, spec: Spec, are_alike: Callable[[str, Array, Array], bool] | None
    ) -> None:
        """At the end, since a shader may build an output's word piece by piece."""
        if not buffer.poisoned:
            return
        offsets = np.flatnonzero(buffer.unknown[: buffer.size])
        origins, causes = np.unique(buffer.origins[offsets // 4], return_inverse=True)
        keys = np.array([self._key(origin) for origin in origins.tolist()], np.int64)[causes]
        for key in np.unique(keys[keys > 0]):
            own, data = offsets[keys == key], buffer.data[: buffer.size]
            changed = data.copy()
            changed[own] ^= buffer.unknown[own]
            contents = (each.view(spec.dtype).reshape(spec.shape) for each in (data, changed))
            report = self.ignored if are_alike and are_alike(buffer.label.name, *contents) else self.report
            index = ", ".join(map(str, np.unravel_index(own[0] // spec.itemsize, spec.shape)))
            effect, count = (
                f"reaches the output {buffer.label.name}[{index}]",
                len(np.unique(own // spec.itemsize)),
            )
            self._blame(report, int(buffer.origins[own[0] // 4]), [], effect, count)

    def finish(self) -> None:
        for event in self._stray_reads:
            if (event.dispatch, event.site) not in self._blamed:
                scene = self.scenes[event.dispatch]
                sentence = (
                    f"{self._outside(scene, event)}; the value is dropped, but the read alone may fault"
                )
                self.report.add(
                    "bounds", Severity.WARNING, [scene.sites[event.site]], sentence, count=event.count
                )

    def _key(self, origin: int) -> int:
        """The dispatch and the site of an origin, or 0 if it needs no finding."""
        if origin in (0, REPORTED, UNSAMPLED):
            return 0
        return origin >> 1 if origin & 1 else Event.at(origin).dispatch << SITE_BITS | Event.at(origin).site

    def _blame(self, report: Report, origin: int, users: list[Site], effect: str, count: int) -> None:
        if not (key := self._key(origin)):
            return
        place = key >> SITE_BITS, key & SITE_MASK
        scene = self.scenes[place[0]]
        site = scene.sites[place[1]]
        kind, cause = ("uninitialized", site.says(())) if origin & 1 else self._cause(scene, Event.at(origin))
        if kind == "uninitialized" and place in self._racing:  # it only ran before the write
            return
        if report is self.report:
            self._blamed.add(place)
        where = "".join(f" {refer(user, site)}" for user in users if user.location != site.location)
        severity = (
            Severity.WARNING if not origin & 1 and self._robustness(Event.at(origin)) else Severity.ERROR
        )
        report.add(kind, severity, [site, *users], f"{cause}, and the value {effect}{where}", count=count)

    def _robustness(self, event: Event) -> int:
        return self._slots.labels[event.memory].robust if event.kind in (Kind.STRAY_READ, Kind.OUTSIDE) else 0

    def _cause(self, scene: Scene, event: Event) -> tuple[str, str]:
        site, who, details = scene.sites[event.site], scene.name(event.invocation), _details(event)
        if event.kind == Kind.STRAY_READ:
            sentence = self._outside(scene, event)
        elif event.kind == Kind.UNWRITTEN:
            sentence = f"{who} reads {site.name.at(details)}, which nothing has written"
        else:
            sentence = f"{who} {site.says(details)}, which has no defined result"
        return _CAUSES[Kind(event.kind)], sentence

    def _fault(self, scene: Scene, event: Event) -> tuple[str, str]:
        site, who, details = scene.sites[event.site], scene.name(event.invocation), _details(event)
        match event.kind:
            case Kind.STATED if site.phrase:
                return site.kind, f"{who} {site.says(details)}"
            case Kind.STATED | Kind.OUTSIDE:
                self.strays_by_address |= site.kind == "address" and bool(site.traits & Use.WRITE)
                return "bounds", self._outside(scene, event)
            case Kind.MISALIGNED:
                where = f"at byte {event.offset:,} of {self._slots.labels[event.memory].name}"
                return (
                    "bounds",
                    f"{_doing(scene, event)} {where}, but the address must be a multiple of {event.other}",
                )
            case Kind.DIVERGED:
                what = "barrier" if site.phrase == "workgroup" else "matrix operation"
                some = f"only {details[0]} of a {site.phrase}'s {details[1]} invocations"
                return "barrier", f"{some} reach this {what} together; {who} does not"
            case Kind.LOCKSTEP:
                return "race", f"{who} waits in this loop for {scene.name(event.other)}, {_LOCKSTEP}"
            case Kind.DISAGREED:
                return "undefined", f"{who} and {scene.name(event.other)} differ in {site.phrase}"
        return "race" if event.kind == Kind.STARVED else "undefined", f"{who} {_WAITS[Kind(event.kind)]}"

    def _outside(self, scene: Scene, event: Event) -> str:
        site, label = scene.sites[event.site], self._slots.labels[event.memory]
        if site.kind == "image":
            sizes = label.slot.spec.shape[-2::-1] if label.slot else (0,)
            where = f"outside an image of {' x '.join(map(str, sizes))}"
        elif length := site.name.exceeded_at(_details(event)):
            where = f"outside an array of {length:,}"
        elif event.kind == Kind.STATED:
            where = "outside its array"
        elif event.memory:
            where = f"at byte {event.offset:,} of {label.name}, which has {label.size:,} bytes"
        else:
            where = "at an address that no tensor holds"
        return f"{_doing(scene, event)}, {where}"

    def _conflict(self, scene: Scene, event: Event) -> None:
        """The finding is at the access that comes later in the program."""
        sides = [(event.site, event.invocation), (event.key >> 1, event.other)]
        (own, who), (other, rival) = (
            (scene.sites[site], scene.name(n)) for site, n in sides[:: -1 if event.key & 1 else 1]
        )
        memory, name = self._slots.labels[event.memory].name, scene.sites[event.site].name.at(_details(event))
        remark = _REMARKS.get(Kind(event.kind)) or self._lack(scene, event)
        if event.kind == Kind.RACE:
            self._racing.update((event.dispatch, site) for site, _ in sides)
        sentence = (
            f"{who} {_verbs(own)[0]} {name}, which {rival} {_verbs(other)[1]} {refer(other, own)}, {remark}"
        )
        severity = Severity.WARNING if event.kind == Kind.SAME_VALUE else Severity.ERROR
        kind = "undefined" if event.kind == Kind.ALIASED else "race"
        self.report.add(kind, severity, [own, other], sentence, memory, event.count)

    def _lack(self, scene: Scene, event: Event) -> str:
        if event.invocation // scene.stride != event.other // scene.stride:
            lack = _UNRELEASED if scene.listens else "and workgroups run in no order"
        elif slot := self._slots.labels[event.memory].slot:
            lack = f"with no memoryBarrier{'Image' if slot.image else 'Buffer'}() and barrier() between them"
        else:
            lack = "with no barrier between them"
        return lack + "; both write the same value" * (event.kind == Kind.SAME_VALUE)


def races_in_slots(events: Iterable[Event], slots: Slots) -> Iterator[Event]:
    return (event for event in events if event.kind in _CONFLICTS and slots.labels[event.memory].slot)


def _precedence(event: Event) -> tuple[bool, int, int]:
    is_reversed = event.kind in _CONFLICTS and event.key & 1
    return event.kind not in _CONFLICTS, event.other if is_reversed else event.invocation, event.site


def _details(event: Event) -> list[int]:
    return [event.details[n] for n in range(MOST_DETAILS)]


def _verbs(site: Site) -> tuple[str, str]:
    return _VERBS[Use(site.traits & Trait.USE)]


def _doing(scene: Scene, event: Event) -> str:
    site = scene.sites[event.site]
    return f"{scene.name(event.invocation)} {_verbs(site)[0]} {site.name.at(_details(event))}"


def _point(number: int, sizes: Grid) -> str:
    """As "5" on a line, and as "(1, 2, 0)" otherwise."""
    rest, x = divmod(number, sizes[0])
    return str(number if sizes[1:] == (1, 1) else (x, rest % sizes[1], rest // sizes[1]))
