"""Which earlier accesses a command is not synchronized with, by Vulkan's rules.

Accesses that are synchronized alike share one `State`. There are few of those, so a barrier costs little
however many accesses are in flight, and a new access is compared only with those that it is not safe from.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

from vkrun.frontends.watch import masks
from vkrun.frontends.watch.commands import Access, Barrier, Command, Dependency
from vkrun.frontends.watch.resources import Space
from vkrun.frontends.watch.timeline import Queue

Masks = tuple[int, int, int, int]  # the stages from and to, and the accesses from and to


class Done(NamedTuple):
    """One execution of a command."""

    command: Command
    queue: Queue
    run: int


class State(NamedTuple):
    queue: Queue
    stage: int
    write: int  # its kind, or 0 for a read
    holds_back: frozenset[tuple[Queue, int]] = frozenset()  # the stages that wait for it
    available: bool = False
    visible: frozenset[tuple[Queue, int, int]] = frozenset()  # to these stages and accesses
    signals: frozenset[tuple[Hashable, int]] = frozenset()  # that come after it, each with its least value

    def precedes(self, queue: Queue, stages: int) -> bool:
        return any(each is queue and waiting & stages for each, waiting in self.holds_back)

    def is_in_scope(self, queue: Queue, stages: int) -> bool:
        """Of a source stage mask."""
        stages = masks.with_earlier(stages)
        return bool(queue is self.queue and self.stage & stages) or self.precedes(queue, stages)

    def is_before(self, token: Hashable, value: int) -> bool:
        return any(each == token and least <= value for each, least in self.signals)


class Conflict(NamedTuple):
    earlier: Done
    access: Access  # the earlier one's
    is_ordered: bool  # so only the access masks fall short


Group = dict[Space, dict[Access, Done]]


class Ordering:
    def __init__(self) -> None:
        self._groups: dict[State, Group] = {}

    def conflicts(self, queue: Queue, access: Access) -> Iterator[Conflict]:
        space = access.resource.space
        for state, group in self._groups.items():
            if space in group and not _is_safe(state, queue, access.stage, access.kind, access.writes):
                for earlier, done in group[space].items():
                    if earlier.spans.meets(access.spans) and not (earlier.atomic and access.atomic):
                        yield Conflict(done, earlier, state.precedes(queue, access.stage))

    def add(self, done: Done, access: Access) -> None:
        self._put(State(done.queue, access.stage, access.kind * access.writes), access, done)

    def in_flight(self) -> Iterator[tuple[Access, Done]]:
        """All that the host does not know to be over."""
        for group in self._groups.values():
            for accesses in group.values():
                yield from accesses.items()

    def barrier(self, queue: Queue, barrier: Barrier) -> None:
        """All dependencies of one barrier apply at once, so none of them chains with another."""
        general = frozenset(_masks(each, each.resource is None) for each in barrier.dependencies)
        ranged: dict[Space, list[Dependency]] = {}
        for each in barrier.dependencies:
            if each.resource:
                ranged.setdefault(each.resource.space, []).append(each)
        covered = []
        for state, group in self._groups.items():
            for space in ranged.keys() & group.keys() if state.write else ():
                plain = _after(state, queue, general, barrier.event)
                telling = [
                    d
                    for d in ranged[space]
                    if _after(state, queue, general | {_masks(d)}, barrier.event) != plain
                ]
                for access in [a for a in group[space] if any(a.spans.meets(d.spans) for d in telling)]:
                    done = group[space].pop(access)
                    for piece, applying in _split(access, telling):
                        covered.append((_after(state, queue, general | applying, barrier.event), piece, done))
                if not group[space]:
                    del group[space]
        self._change(lambda state: _after(state, queue, general, barrier.event))
        for state, piece, done in covered:
            self._put(state, piece, done)

    def signal(self, queue: Queue, token: Hashable, value: int, stages: int, flushes: bool) -> None:
        """Semaphores and fences make writes available. Events do not."""

        def after(state: State) -> State:
            if not state.is_in_scope(queue, stages) or state.is_before(token, value):
                return state
            return state._replace(
                signals=state.signals | {(token, value)}, available=state.available or flushes
            )

        self._change(after)

    def wait(self, queue: Queue, token: Hashable, value: int, stages: int) -> None:
        stages = masks.with_later(stages)

        def after(state: State) -> State:
            if not state.is_before(token, value):
                return state
            visible = state.visible | {(queue, stages, masks.ANY_ACCESS)}
            return state._replace(holds_back=state.holds_back | {(queue, stages)}, visible=visible)

        self._change(after)

    def reset(self, event: Hashable) -> None:
        self._change(lambda state: state._replace(signals=state.signals - {(event, 0)}))

    def seen(self, token: Hashable, value: int) -> None:
        """What the host knows to be over is synchronized with all that it submits later."""
        self._groups = {
            state: group
            for state, group in self._groups.items()
            if not (
                state.is_in_scope(token, masks.ALL_COMMANDS)
                if isinstance(token, Queue)
                else state.is_before(token, value)
            )
        }

    def forget(self, space: Space) -> None:
        for group in self._groups.values():
            group.pop(space, None)

    def _put(self, state: State, access: Access, done: Done) -> None:
        self._groups.setdefault(state, {}).setdefault(access.resource.space, {})[access] = done

    def _change(self, after: Callable[[State], State]) -> None:
        before, self._groups = self._groups, {}
        for state, group in before.items():
            if group and (kept := self._groups.setdefault(after(state), group)) is not group:
                for space, accesses in group.items():
                    kept.setdefault(space, {}).update(accesses)


@lru_cache(4096)
def _is_safe(state: State, queue: Queue, stage: int, kind: int, writes: bool) -> bool:
    if not state.write:
        return not writes or state.precedes(queue, stage)
    if writes:
        return state.available and state.precedes(queue, stage)
    return any(each is queue and stages & stage and kinds & kind for each, stages, kinds in state.visible)


@lru_cache(4096)
def _after(state: State, queue: Queue, dependencies: frozenset[Masks], event: int | None) -> State:
    result = state
    for from_stages, to_stages, from_access, to_access in dependencies:
        if not (state.is_in_scope(queue, from_stages) if event is None else state.is_before(event, 0)):
            continue
        result = result._replace(holds_back=result.holds_back | {(queue, masks.with_later(to_stages))})
        if state.write and (
            state.available or (state.stage & masks.named(from_stages) and state.write & from_access)
        ):
            visible = {(queue, masks.named(to_stages), to_access)} if to_access else set()
            result = result._replace(available=True, visible=result.visible | visible)
    return result


def _masks(dependency: Dependency, with_accesses: bool = True) -> Masks:
    """A dependency on other memory still orders the execution."""
    from_stages, to_stages, from_access, to_access, *_ = dependency
    return from_stages, to_stages, from_access * with_accesses, to_access * with_accesses


def _split(access: Access, dependencies: list[Dependency]) -> list[tuple[Access, frozenset[Masks]]]:
    """Into pieces, each with the dependencies that cover it."""
    pieces: list[tuple[Access, frozenset[Masks]]] = [(access, frozenset())]
    for each in dependencies:
        whole, pieces = pieces, []
        for piece, applying in whole:
            if each.spans.covers(piece.spans):
                pieces.append((piece, applying | {_masks(each)}))
            elif each.spans.meets(piece.spans):
                pieces.append((piece._replace(spans=piece.spans & each.spans), applying | {_masks(each)}))
                pieces.append((piece._replace(spans=piece.spans - each.spans), applying))
            else:
                pieces.append((piece, applying))
    return pieces
