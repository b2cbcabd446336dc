"""One run on each device of a machine, each against its own baseline."""

import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vkrun.batch.signals import ENDING
from vkrun.ir.device_info import DeviceInfo

OWN_FLAGS = ("--device", "--baseline", "--json", "--junit", "--html")


@dataclass(frozen=True)
class DeviceRun:
    index: int
    report: Path  # less its suffix
    baseline: Path

    def run(self, arguments: Sequence[str], update_baseline: bool) -> int:
        """The exit status of `vkrun run`, in a process that one device's failure ends alone."""
        flags = [f"--device={self.index}", f"--json={self.report}.json"]
        flags += [f"--junit={self.report}.xml", f"--html={self.report}.html"]
        if self.baseline.exists() or update_baseline:
            flags += [f"--baseline={self.baseline}", *["--update-baseline"] * update_baseline]
        with subprocess.Popen([sys.executable, "-m", "vkrun", "run", *flags, *arguments]) as process:
            # The run takes the signal, and still writes its reports.
            before = {each: signal.signal(each, lambda got, _: process.send_signal(got)) for each in ENDING}
        for number, handler in before.items():
            signal.signal(number, handler)
        return process.returncode if process.returncode >= 0 else 128 - process.returncode


def device_runs(devices: Sequence[DeviceInfo], reports: Path, baselines: Path) -> list[DeviceRun]:
    """Twin cards share a baseline, but not their reports."""
    stems = [_file_stem(device) for device in devices]
    return [
        DeviceRun(
            device.index,
            reports / (stem if stems.count(stem) == 1 else f"{stem}-{device.index}"),
            baselines / f"{stem}.yaml",
        )
        for device, stem in zip(devices, stems, strict=True)
    ]


def _file_stem(device: DeviceInfo) -> str:
    """A name that is the same on every machine, as `nvidia-h100-80gb-hbm3`."""
    name = device.name
    if device.kind == "cpu":  # the driver is the device, and its name tells of the host's processor
        release = re.match(r"[^.]*(\.\d+)?", device.driver_version)
        name = f"{name.partition('(')[0]} {release[0] if release else ''}"
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "device"
