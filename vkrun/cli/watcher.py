"""`vkrun watch` as a function: from a command to a report, and its files."""

import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vkrun.batch import baseline as baselines
from vkrun.batch import stamp
from vkrun.batch.outcome import Report, counted
from vkrun.check.verdict.result import Result, Status
from vkrun.check.watch.program import Findings, Process
from vkrun.check.watch.tally import Tally
from vkrun.cli.runner import read_baseline
from vkrun.frontends.cases.step_keys import read_waiver
from vkrun.frontends.watch import launch
from vkrun.frontends.watch.capture import captures_in
from vkrun.frontends.watch.save import save_case
from vkrun.host.files import check_writable
from vkrun.ir.errors import NoDeviceError, UnsupportedError
from vkrun.report.destinations import Destinations, after_running
from vkrun.report.terminal import Terminal

_HEARTBEAT_SECONDS = 15
_NEVER_LOADED = (
    "the layer never loaded: the program made no Vulkan instance, or reached a driver without the system's "
    "loader (ncnn does while VK_DRIVER_FILES or VK_ICD_FILENAMES is set), or cleared its environment"
)


@dataclass(frozen=True)
class Watch:
    command: Sequence[str]
    every_dispatch: bool
    poison: bool
    allow: Sequence[str]
    strict: bool
    timeout: float
    baseline: Path | None
    update_baseline: bool
    save: Path | None
    destinations: Destinations

    def run(self) -> Report:
        waivers = [read_waiver(text, ()) for text in self.allow]
        known = read_baseline(self.baseline, self.update_baseline)
        self.destinations.check(inputs=[self.baseline, *map(Path, self.command[:1])])
        if self.save:
            check_writable(self.save / ".probe")
        date, start, findings = (
            stamp.now(),
            time.monotonic(),
            Findings(self.timeout, bool(self.save), self.poison),
        )
        with tempfile.TemporaryDirectory(prefix="vkrun-watch-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            status = launch.record(self.command, folder, self.every_dispatch, self.poison)
            stopped = self._check(folder, findings, status)
            size = sum(file.stat().st_size for file in folder.glob("*.*"))
            tallies = _by_id(list(findings.tallies.values()))
            notes = [_extent(findings, size), *self._save(tallies)]
        results = [tally.result(id_, waivers, self.strict) for id_, tally in tallies.items()]
        results += [_failure(self.command[0], status)] if status else []
        device = findings.devices.most_common(1)[0][0]
        if self.baseline and self.update_baseline:
            with after_running():
                known = baselines.update(self.baseline, results, device, whole=not (stopped or status))
            notes.append(f"{self.baseline} now agrees with this run")
        report = Report(
            device,
            [known.judge(result, device) for result in results],
            time.monotonic() - start,
            stopped,
            _pipelines=frozenset(tally.pipeline.digest for tally in tallies.values() if tally.pipeline),
            date=date,
            vkrun_version=stamp.vkrun_version(),
        )
        terminal = Terminal(len(results))
        terminal.advance(device, len(results), report.cases)
        try:
            with after_running():
                self.destinations.write(report)
        finally:
            terminal.finish(report, notes)
        return report

    def _check(self, folder: Path, findings: Findings, status: int) -> str | None:
        """Why not all of the program was checked, if so."""
        reason = launch.why_stopped(folder)
        stopped = reason and f"the recording could not go on in {folder.parent} ({reason}); TMPDIR moves it"
        findings.on_progress = _Heartbeat(findings)
        try:
            for capture in captures_in(folder):
                Process(capture, findings).check()
        except KeyboardInterrupt:
            stopped = "the check was interrupted"
        findings.finish()
        if not findings.devices:
            lack = "the program submitted no dispatch" if any(folder.glob("*.log")) else _NEVER_LOADED
            ending = f"; and {_failure(self.command[0], status).message}" if status else ""
            raise NoDeviceError(f"nothing was checked: {stopped or lack}{ending}")
        return stopped

    def _save(self, tallies: dict[str, Tally]) -> list[str]:
        if not self.save:
            return []
        notes, count = [], 0
        for id_, tally in tallies.items():
            try:
                with after_running():
                    if trial := tally.example:
                        changed = [name for name, each in trial.touched.items() if each.written]
                        save_case(self.save, id_, trial.replica, changed, trial.tolerance)
                        count += 1
            except UnsupportedError as error:
                notes.append(f"{id_} was not saved: {error}")
        return [*notes, f"saved {counted(count, 'case')} in {self.save}"]


class _Heartbeat:
    """The check of a large program takes minutes, and CI servers end a job that is silent."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self._last = findings, time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._last > _HEARTBEAT_SECONDS:
            self._last = time.monotonic()
            print(f"vkrun: simulated {self._findings.checked:,} dispatches so far", file=sys.stderr)


def _by_id(tallies: list[Tally]) -> dict[str, Tally]:
    """An id is a name, with the pipeline's digest where several have that name."""
    uses = Counter(tally.name for tally in tallies)
    return {
        f"{each.name}-{each.pipeline.digest[:8]}"
        if each.pipeline and uses[each.name] > 1
        else each.name: each
        for each in tallies
    }


def _failure(program: str, status: int) -> Result:
    if status > 0:
        return Result("program", Status.ERROR, message=f"{program} exited with status {status}")
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    return Result("program", Status.CRASH, message=f"{program} was ended by {name}")


def _extent(findings: Findings, capture_bytes: int) -> str:
    checked, dispatches = findings.checked, findings.devices.total()
    return (
        f"simulated {checked:,} of {dispatches:,} dispatches, and checked "
        f"{counted(findings.commands, 'command')} for hazards; the capture took {capture_bytes:,} bytes"
    )
