"""Accesses outside a buffer or an array, and misaligned ones."""

from collections.abc import Callable

import numpy as np

from vkrun.backends.sim.checks.doubts import REPORTED, Doubts
from vkrun.backends.sim.checks.event import Access, Name, Use
from vkrun.backends.sim.checks.report import Report
from vkrun.backends.sim.code import Site
from vkrun.backends.sim.lanes import Mask
from vkrun.backends.sim.memory import Space
from vkrun.backends.sim.values import Pointer, Scalar, Suspect
from vkrun.ir.findings import Severity
from vkrun.ir.plan import Array

_KIND = "bounds"


class Bounds:
    def __init__(self, report: Report, doubts: Doubts) -> None:
        self._report, self._doubts = report, doubts
        self._stray_reads: dict[Site, tuple[str, int]] = {}  # the first one's sentence, and how many
        self.strays_by_address = False  # which no robust access guards

    def confine(self, access: Access, pointer: Pointer, alignment: int) -> None:
        """Set which of the access lies inside. The rest is not carried out."""
        offsets, limit = access.offsets, access.memory.limit(access.dtype.itemsize)
        if alignment > 1:
            self._check_alignment(access, pointer, alignment)
        unblemished = pointer.stray is np.False_ and pointer.void is np.False_
        if unblemished and offsets.view(np.uint64).max() <= limit:  # a negative offset is then huge
            return
        stray, void = (
            np.broadcast_to(flags, access.mask.batch.width)[access.mask.lanes]
            for flags in (pointer.stray, pointer.void)
        )
        outside = ((offsets < 0) | (offsets > limit) | stray) & ~void
        if not (outside.any() or void.any()):
            return
        access.inside, access.stray_origin = ~(outside | void), REPORTED
        if outside.any():
            self.strays_by_address |= alignment > 1 and access.use.writes
            self._report_outside(access, outside, void)

    def outside_variable(self, site: Site, use: Use, mask: Mask, name: Name) -> None:
        lane = mask.first
        sentence = f"{mask.batch.name(lane)} {use.value[0]} {name.at(lane)}, {_in_array(name.exceeded(lane))}"
        self._report.add(_KIND, Severity.ERROR, (site,), sentence, subject=use.name, count=mask.count)

    def outside_image(self, site: Site, mask: Mask, name: Name, sizes: tuple[int, ...]) -> Suspect:
        """Reading there is safe, so only the value is in doubt."""
        batch, extent = mask.batch, " x ".join(map(str, sizes))
        origin = self._doubts.cause(
            _KIND,
            site,
            mask,
            lambda lane: f"{batch.name(lane)} reads {name.at(lane)}, outside an image of {extent}",
        )
        return Suspect(mask.flags, mask.flags, origin)

    def check_matrix(self, site: Site, mask: Mask, offset: Scalar, stride: Scalar, alignment: int) -> None:
        """Both are in bytes."""
        if misaligned := mask.where((offset | stride) % alignment != 0):
            sentence = (
                f"{mask.batch.name(misaligned.first)} moves a cooperative matrix whose start or stride is "
                f"no multiple of {alignment} bytes"
            )
            self._report.add(_KIND, Severity.ERROR, (site,), sentence, subject="alignment")

    def finish(self) -> None:
        for site, (sentence, count) in self._stray_reads.items():
            if (_KIND, site) not in self._doubts.used:
                dropped = f"{sentence}; the value is dropped, but the read alone may fault"
                self._report.add(_KIND, Severity.WARNING, (site,), dropped, count=count)

    def _report_outside(self, access: Access, outside: Array, void: Array) -> None:
        lanes, site, space = access.mask.lanes[outside.any(axis=0)], access.site, access.memory.space
        explain = _explainer(access, outside)
        if access.use.writes or space is Space.SHARED:
            subject = f"{access.use.name} {access.memory.name}"
            self._report.add(
                _KIND, Severity.ERROR, (site,), explain(lanes[0]), subject=subject, count=len(lanes)
            )
            return
        sentence, count = self._stray_reads.get(site) or (explain(lanes[0]), 0)
        self._stray_reads[site] = sentence, count + len(lanes)
        origin = self._doubts.cause(_KIND, site, access.mask.batch.mask(1 << int(lanes[0])), explain)
        access.stray_origin = np.where(void, REPORTED, origin[access.mask.lanes] if origin.ndim else origin)

    def _check_alignment(self, access: Access, pointer: Pointer, alignment: int) -> None:
        if misaligned := access.mask.where((pointer.offset & alignment - 1 != 0) & ~pointer.void):
            lane, memory = misaligned.first, access.memory
            offset = np.broadcast_to(pointer.offset, misaligned.batch.width)[lane]
            sentence = (
                f"{misaligned.batch.name(lane)} {access.use.value[0]} {access.name().at(lane)} at byte "
                f"{offset:,} of {memory.name}, but the address must be a multiple of {alignment}"
            )
            self._report.add(
                _KIND,
                Severity.ERROR,
                (access.site,),
                sentence,
                subject="alignment",
                count=misaligned.count,
            )


def _explainer(access: Access, outside: Array) -> Callable[[int], str]:
    name, memory, lanes, batch = access.name(), access.memory, access.mask.lanes, access.mask.batch
    offsets = np.take_along_axis(access.offsets, outside.argmax(axis=0)[None], axis=0)[0]
    verb = access.use.value[0]

    def explain(lane: int) -> str:
        if length := name.exceeded(lane):
            where = _in_array(length)
        elif memory.size:
            offset = offsets[np.searchsorted(lanes, lane)]
            where = f"at byte {offset:,} of {memory.name}, which has {memory.size:,} bytes"
        else:
            where = "at an address that no tensor holds"
        return f"{batch.name(lane)} {verb} {name.at(lane)}, {where}"

    return explain


def _in_array(length: int | None) -> str:
    return f"outside an array of {length:,}" if length else "outside its array"
