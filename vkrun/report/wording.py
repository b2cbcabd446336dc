"""The phrases that every format shares."""

from vkrun.batch.outcome import Report
from vkrun.check.verdict.result import Result, Status
from vkrun.ir.device_info import DeviceInfo


def device_line(device: DeviceInfo) -> str:
    return f"{device.name}, {device.driver_version}"


def stamp_line(date: str | None, vkrun_version: str | None) -> str:
    """Empty for a report that has neither."""
    return ", ".join(filter(None, (date, vkrun_version and f"vkrun {vkrun_version}")))


def caveat(report: Report) -> str | None:
    """Why a run is not good even if no case failed."""
    if report.stopped:
        return f"stopped early, with {report.not_run:,} not run: {report.stopped}"
    if {result.status for result in report.cases} == {Status.SKIP}:
        return "every case was skipped, so nothing was checked"
    return None


def diagnosis(result: Result) -> str:
    """The message, then each finding."""
    return "\n".join(filter(None, (result.message, *map(str, result.findings), estimated_line(result))))


def estimated_line(result: Result) -> str:
    return (
        result.estimated
        and f"the bound was estimated, since the reference cannot be traced: {result.estimated}"
    )


def sanitized_line(result: Result) -> str:
    return ": ".join(filter(None, (f"sanitized {result.sanitized}", result.sanitized_reason)))


def first_line(text: str) -> str:
    return text.partition("\n")[0]
