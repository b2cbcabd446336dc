"""Known failures: what they excuse, and how a run brings them up to date."""

import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.error import CommentMark, YAMLError
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.tokens import CommentToken

from vkrun.batch.outcome import ACCEPTED
from vkrun.batch.wildcards import Wildcards, matches
from vkrun.check.verdict.result import Result, Status
from vkrun.host.files import locked, write_atomically
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import UsageError, unknown

FAILURES = (Status.FAIL, Status.UNPROVEN, Status.ERROR, Status.CRASH, Status.TIMEOUT, Status.FLAKY)
KEYS = ("id", "status", "reason", "device")


@dataclass(frozen=True)
class Entry:
    position: int  # in the file
    id: str
    status: Status  # `pass` makes an exception to a wildcard
    reason: str
    device: str | None

    def is_for(self, device: DeviceInfo) -> bool:
        if self.device is None:
            return True
        texts = f"*{self.device}*", f"{device.name} {device.driver} {device.driver_version}"
        return matches(*(text.lower().replace("lavapipe", "llvmpipe") for text in texts))

    def allows(self, status: Status) -> bool:
        return self.status in (status, Status.FLAKY) or status is Status.SKIP


class Baseline:
    def __init__(self, entries: Sequence[Entry] = ()) -> None:
        self.entries = entries
        self._by_id: dict[str, list[Entry]] = defaultdict(list)
        ranked = sorted(entries, key=lambda entry: entry.device is None)
        for entry in ranked:
            self._by_id[entry.id].append(entry)
        self._wildcards = [entry for entry in ranked if "*" in entry.id]
        self._patterns = Wildcards([entry.id for entry in self._wildcards])

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(_entries(_read(path), path))

    def find(self, result_id: str, device: DeviceInfo) -> Entry | None:
        """A whole id beats a wildcard; then an entry for a device beats one for all; then the first wins."""
        wildcards = (self._wildcards[number] for number in self._patterns.matching(result_id))
        candidates = chain(self._by_id.get(result_id, []), wildcards)
        return next((entry for entry in candidates if entry.is_for(device)), None)

    def judge(self, result: Result, device: DeviceInfo) -> Result:
        entry = self.find(result.id, device)
        if entry is None or entry.status is Status.PASS or result.status is Status.SKIP:
            return result
        if entry.status is Status.SKIP and result.past_limit:
            return replace(result, status=Status.SKIP, message=result.message.partition("\n")[0])
        known = f"{entry.status}: {entry.reason}".removesuffix(": ")
        if result.status is Status.PASS:
            xpass = replace(result, status=Status.XPASS, message=f"passed, but the baseline expects {known}")
            return result if entry.status is Status.FLAKY else xpass
        if entry.allows(result.status):
            return replace(result, status=Status.XFAIL, message=f"known {known}\n{result.message}")
        return replace(result, message=f"{result.message}\nthe baseline expects {known}")


def update(path: Path, results: Sequence[Result], device: DeviceInfo, *, whole: bool) -> Baseline:
    """Make the file agree with the results. `whole`: no filter, shard or signal left a case out."""
    with locked(path):  # another run may be updating it too
        return _update(path, results, device, whole)


def _update(path: Path, results: Sequence[Result], device: DeviceInfo, whole: bool) -> Baseline:
    document = _read(path)
    before = Baseline(_entries(document, path))
    for entry in sorted(_mended(before, results, device, whole), key=lambda entry: -entry.position):
        _delete(document, entry.position)
    scope = device.name if any(entry.device for entry in before.entries) else None  # as the file does
    while True:  # again only if an id holds a *, and so covers others
        baseline = Baseline(_entries(document, path))
        wrong = [result for result in results if baseline.judge(result, device).status not in ACCEPTED]
        if not wrong:
            break
        for result in wrong:
            _record(document, result, baseline.find(result.id, device), scope)
    if not path.stat().st_size or baseline.entries != before.entries:
        _write(path, document)
    return baseline


def _mended(baseline: Baseline, results: Sequence[Result], device: DeviceInfo, whole: bool) -> set[Entry]:
    """The entries whose cases all ran and passed, and the exceptions to nothing that this leaves."""
    statuses: dict[Entry, set[Status]] = defaultdict(set)
    for result in results:
        if entry := baseline.find(result.id, device):
            statuses[entry].add(result.status)
    passed = {e for e, found in statuses.items() if found == {Status.PASS} and (whole or "*" not in e.id)}
    mended = {entry for entry in passed if not entry.allows(Status.PASS)}
    rest = Baseline([e for e in baseline.entries if e not in mended and e.status is not Status.PASS])
    exceptions = {entry for entry in passed if entry.status is Status.PASS and "*" not in entry.id}
    return mended | {entry for entry in exceptions if not rest.find(entry.id, device)}


def _record(document: CommentedSeq, result: Result, entry: Entry | None, scope: str | None) -> None:
    """Correct the result's own entry, or add one. A wildcard stays, for the cases that it is right about."""
    reason = entry.reason if entry and entry.status is not Status.PASS else ""
    default = (
        "an exception to a wider entry" if result.status is Status.PASS else result.message.split("\n")[0]
    )
    status = (Status.SKIP if result.past_limit else result.status).value
    if entry and entry.id == result.id:
        document[entry.position].update(status=status, **{} if reason else {"reason": default})
        return
    item = {"id": result.id, "status": status, "reason": reason or default}
    device = (entry and entry.device) or scope
    document.append(item | ({"device": device} if device else {}))


def _delete(document: CommentedSeq, position: int) -> None:
    """ruamel.yaml hangs the comment lines above an entry on the end of the one before. They must stay."""
    item = document[position]
    *_, last_key = item
    notes = item.ca.items.get(last_key)
    tail = notes[2] if notes else item.ca.comment and item.ca.comment[0]
    below = tail.value.partition("\n")[2] if tail else ""
    del document[position]
    if below.strip() and position < len(document):
        above = document.ca.items.setdefault(position, [None, None, None, None])
        above[1] = [CommentToken(below, CommentMark(0)), *(above[1] or [])]


class _TextResolver(VersionedResolver):
    """Every value is text as it was written: an id of 1.10 is not the number 1.1."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        typed = str(tag).rpartition(":")[2] in ("int", "float", "bool", "timestamp")
        return self.DEFAULT_SCALAR_TAG if typed else tag


def _yaml() -> YAML:
    yaml = YAML()  # the round-trip kind, which keeps comments
    yaml.Resolver = _TextResolver
    yaml.preserve_quotes = True
    yaml.width = 2**16
    yaml.max_depth = 8
    return yaml


def _read(path: Path) -> CommentedSeq:
    try:
        document = _yaml().load(io.BytesIO(path.read_bytes()))
    except FileNotFoundError:
        raise UsageError(f"{path}: no such baseline; --update-baseline creates one") from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except (YAMLError, ValueError, TypeError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        hint = "; quote an id that starts with *" if "alias" in str(error) else ""
        raise UsageError(f"{path}{f':{mark.line + 1}' if mark else ''}: {problem}{hint}") from None
    if document is not None and not isinstance(document, CommentedSeq):
        raise UsageError(f"{path}: a baseline is a list of {{id, status, reason}}")
    return CommentedSeq() if document is None else document


def _write(path: Path, document: CommentedSeq) -> None:
    if document:
        document.fa.set_block_style()  # an empty list was written as []
    text = io.StringIO()
    _yaml().dump(document, text)
    write_atomically(path, text.getvalue())


def _entries(document: CommentedSeq, path: Path) -> list[Entry]:
    entries = []
    for position, item in enumerate(document):
        if complaint := _complaint(item):
            raise UsageError(f"{path}:{document.lc.item(position)[0] + 1}: {complaint}")
        reason, device = item.get("reason"), item.get("device")
        reason, device = "" if reason is None else str(reason), None if device is None else str(device)
        entries.append(Entry(position, str(item["id"]), Status(item["status"]), reason, device))
    return entries


def _complaint(item: Any) -> str | None:
    if not isinstance(item, dict):
        return "an entry is a map of id, status and reason"
    for key, value in item.items():
        if key not in KEYS:
            return unknown("key", key, KEYS)
        if isinstance(value, list | dict):
            return f"{key} must be text; quote it"
    if absent := [key for key in ("id", "status") if item.get(key) is None]:
        return f"the entry has no {absent[0]}"
    statuses = [status.value for status in (*FAILURES, Status.SKIP, Status.PASS)]
    return None if item["status"] in statuses else unknown("status", item["status"], statuses)
