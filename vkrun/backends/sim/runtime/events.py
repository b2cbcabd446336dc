"""Recording what went wrong, for Python to put into words."""

from typing import NoReturn

from vkrun.backends.sim.jit.primitives import entry, fill, free, load, malloc, rare, resume, store
from vkrun.backends.sim.jit.records import WORD, size_of
from vkrun.backends.sim.runtime.state import (
    MOST_DETAILS,
    SITE_BITS,
    UNSAMPLED,
    Event,
    Kind,
    Lane,
    Status,
    Worker,
)

_CHUNK_BYTES = 1 << 16
_MOST_ORIGINS = 1024  # of a site; after these, its last one stands for the later ones


@rare
def claim(worker: Worker, size: int) -> int:
    """Memory that lasts until `release`. It is not cleared."""
    chunk = malloc(size + 2 * WORD)
    store(chunk, WORD, worker.chunks)
    worker.chunks = chunk
    return chunk + 2 * WORD


@entry
def allocate(worker: Worker, size: int) -> int:
    """As `claim`, but cleared. The size is in whole words."""
    if worker.unused + size > worker.unused_end:
        worker.unused = claim(worker, max(size, _CHUNK_BYTES))
        worker.unused_end = worker.unused + max(size, _CHUNK_BYTES)
    fill(worker.unused, 0, size)
    worker.unused += size
    worker.allocated += size
    return worker.unused - size


@entry
def release(worker: Worker) -> None:
    while worker.chunks:
        chunk = worker.chunks
        worker.chunks = load(chunk, WORD)
        free(chunk)


@rare
def stop(lane: Lane, status: int) -> NoReturn:
    lane.worker.status, lane.launch.halted = status, True
    while True:
        resume(lane, lane.worker.stack)


@rare
def note(lane: Lane, kind: int, site: int, key: int) -> Event:
    """Its count is 1 if it is new."""
    worker = lane.worker
    event = worker.events[site]
    while event and (event.kind != kind or event.key != key):
        event = event.sibling
    if not event:
        event = _new_event(lane, kind, site)
        event.key, event.sibling = key, worker.events[site]
        worker.events[site] = event
    event.count += 1
    return event


@rare
def note_details(lane: Lane, kind: int, site: int, key: int) -> Event:
    """Of something that only the code that tracks poison can describe."""
    if not lane.launch.tracks:
        stop(lane, Status.SUSPECT)
    return note(lane, kind, site, key)


@rare
def make_origin(lane: Lane, kind: int, site: int) -> Event:
    first = note_details(lane, kind, site, 0)
    if first.count == 1:
        first.latest = first
    elif first.count <= _MOST_ORIGINS:
        first.latest = _new_event(lane, kind, site)
    return first.latest


@rare
def use_poison(lane: Lane, site: int, origin: int) -> None:
    if origin == UNSAMPLED:
        stop(lane, Status.BLINDED)
    key = origin
    if not origin & 1:
        cause = Event.at(origin)
        key = ((cause.dispatch << SITE_BITS | cause.site) << 5 | cause.kind) << 1
    event = note(lane, Kind.POISON_USED, site, key)
    if event.count == 1:
        event.other = origin


@rare
def report_divergence(absent: Lane, site: int, arrived: int, expected: int) -> None:
    absent.details[0], absent.details[1] = arrived, expected
    note(absent, Kind.DIVERGED, site, 0)


def _new_event(lane: Lane, kind: int, site: int) -> Event:
    event = Event.at(allocate(lane.worker, size_of(Event)))
    event.kind, event.dispatch, event.site, event.invocation = (
        kind,
        lane.launch.dispatch,
        site,
        lane.invocation,
    )
    for n in range(MOST_DETAILS):
        event.details[n] = lane.details[n]
    return event
