"""The phrases that every format shares."""

from vkrun.batch.outcome import Report
from vkrun.core.device_info import DeviceInfo
from vkrun.verdict.result import Status


def device_line(device: DeviceInfo) -> str:
    return f"{device.name}, {device.driver_version}"


def caveat(report: Report) -> str | None:
    """Why a run is not good even if no case failed."""
    if report.stopped:
        return f"stopped early, with {report.not_run:,} not run: {report.stopped}"
    if {result.status for result in report.cases} == {Status.SKIP}:
        return "every case was skipped, so nothing was checked"
    return None
