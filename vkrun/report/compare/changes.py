"""Each case's change, and whether the newer report is acceptable."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from vkrun.batch.outcome import counted
from vkrun.check.verdict.result import Status
from vkrun.ir.errors import UsageError
from vkrun.report.compare.ratios import Ratio, time_ratio
from vkrun.report.compare.reading import Entry, Side
from vkrun.report.wording import device_line

_RIGHT = (Status.PASS, Status.XPASS)  # a baseline changes what is excused, not what is right


class Kind(StrEnum):
    """In the order of the listing."""

    BROKE = "broke"
    SLOWER = "slower"
    MENDED = "mended"
    FASTER = "faster"
    CHANGED = "changed"
    APPEARED = "appeared"
    WENT = "went"
    SAME = "same"


@dataclass(frozen=True)
class Change:
    id: str
    kind: Kind
    old: Entry | None
    new: Entry | None
    ratio: Ratio | None = None


@dataclass(frozen=True)
class Comparison:
    old: Side
    new: Side
    max_slowdown: float  # as a share
    changes: list[Change]
    allow_missing: bool = False

    @property
    def summary(self) -> dict[str, int]:
        counts = Counter(change.kind for change in self.changes)
        return {kind.value: counts[kind] for kind in Kind}

    @property
    def caveat(self) -> str | None:
        """Why the comparison is not good even if nothing broke."""
        if self.new.stopped:
            return "the new run stopped early, so a part of it was not compared"
        pairs = [(change.old, change.new) for change in self.changes]
        if not any(old and new and Status.SKIP not in (old.status, new.status) for old, new in pairs):
            return "no case ran in both reports, so nothing was compared"
        missing = sum(
            bool(old and old.status in _RIGHT and (new is None or new.status is Status.SKIP))
            for old, new in pairs
        )
        if missing and not self.allow_missing:
            return f"{counted(missing, 'case')} that passed did not run; --allow-missing accepts that"
        return None

    @property
    def ok(self) -> bool:
        summary = self.summary
        return not (summary[Kind.BROKE] or summary[Kind.SLOWER] or self.caveat)


def compare(old: Side, new: Side, max_slowdown: float, allow_missing: bool = False) -> Comparison:
    if old.command != new.command:
        kinds = f"{old.file} is a report of `{old.command}` and {new.file} of `{new.command}`"
        raise UsageError(f"{kinds}; give two of one kind")
    same_driver = device_line(old.device) == device_line(new.device)
    changes = []
    for case_id in {**new.entries, **old.entries}:
        before, after = old.entries.get(case_id), new.entries.get(case_id)
        kind, ratio = _change_of_status(before, after), None
        if before and after and before.timing and after.timing:
            ratio = time_ratio(before.timing, after.timing, same_driver)
            limit = 1 + max(max_slowdown, ratio.noise)
            kind = Kind.SLOWER if ratio.value > limit else Kind.FASTER if ratio.value < 1 / limit else kind
        changes.append(Change(case_id, kind, before, after, ratio))
    order = list(Kind)
    changes.sort(key=lambda change: order.index(change.kind))
    return Comparison(old, new, max_slowdown, changes, allow_missing)


def _change_of_status(old: Entry | None, new: Entry | None) -> Kind:
    if old is None or new is None:
        return Kind.APPEARED if old is None else Kind.WENT
    if old.status in _RIGHT and _is_wrong(new):
        return Kind.BROKE
    if old.status is Status.SKIP and _is_wrong(new) and new.status is not Status.XFAIL:
        return Kind.BROKE
    if _is_wrong(old) and new.status in _RIGHT:
        return Kind.MENDED
    return Kind.SAME if (old.status, old.warnings) == (new.status, new.warnings) else Kind.CHANGED


def _is_wrong(entry: Entry) -> bool:
    return entry.status not in (*_RIGHT, Status.SKIP)
