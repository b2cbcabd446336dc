"""Run the bundled suite, or the given paths, on every device, each against its own baseline.

Any other argument goes to `vkrun run`. Exits with the worst of its exit statuses.
"""

import argparse
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from vkrun.core.device_info import DeviceInfo
from vkrun.core.errors import NoDeviceError
from vkrun.gpu import list_devices


def file_stems(devices: Sequence[DeviceInfo]) -> list[str]:
    """A name for each device that is the same on every machine, as `nvidia-h100-80gb-hbm3`."""
    stems = []
    for device in devices:
        name = device.name
        if device.kind == "cpu":  # the driver is the device, and its name tells of the host's processor
            release = re.match(r"[^.]*(\.\d+)?", device.driver_version)
            name = f"{name.partition('(')[0]} {release[0] if release else ''}"
        stems.append(re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "device")
    return stems


def run(command: Sequence[str]) -> int:
    """Pass signals on, and wait while the run writes its reports."""
    with subprocess.Popen(command) as process:
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda received, _: process.send_signal(received))
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/validate",
        usage="%(prog)s [PATH...] [--out DIR] [--baselines DIR] [--update-baseline] [OPTION...]",
        description=__doc__,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--out", type=Path, default="reports", metavar="DIR", help="for reports (%(default)s)")
    add("--baselines", type=Path, default="baselines", metavar="DIR", help="of DEVICE.yaml (%(default)s)")
    add("--update-baseline", action="store_true", help="create or update each device's baseline")
    options, others = parser.parse_known_args()
    for flag in "--device", "--baseline", "--json", "--junit", "--html":
        if any(other.partition("=")[0] == flag for other in others):
            parser.error(f"{flag} is set for each device; see --out and --baselines, or use `vkrun run`")
    try:
        devices = list_devices()
    except NoDeviceError as error:
        print(f"vkrun: {error}", file=sys.stderr)
        return 3

    stems, statuses = file_stems(devices), {}
    for device, stem in zip(devices, stems, strict=True):
        # Twin cards share a baseline, but not their reports.
        report = options.out / (stem if stems.count(stem) == 1 else f"{stem}-{device.index}")
        baseline = options.baselines / f"{stem}.yaml"
        flags = [f"--device={device.index}", f"--json={report}.json"]
        flags += [f"--junit={report}.xml", f"--html={report}.html"]
        if baseline.exists() or options.update_baseline:
            flags += [f"--baseline={baseline}", *["--update-baseline"] * options.update_baseline]
        print(f"== {stem}, against {baseline}{'' if baseline.exists() else ' (none yet)'}", flush=True)
        status = statuses[report] = run([sys.executable, "-m", "vkrun", "run", *flags, *others])
        if status in (2, 128 + signal.SIGINT, 128 + signal.SIGTERM):  # the next device would fare no better
            return status
    print("==")
    for report, status in statuses.items():
        verdict = {0: "passed", 1: "FAILED"}.get(status)
        print(f"{verdict}  {report}.html" if verdict else f"NOT RUN  {report.name} (exit status {status})")
    return max(statuses.values())


if __name__ == "__main__":
    sys.exit(main())
