"""The winners of `vkrun tune`: a JSON file for each problem on each device and driver."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from vkrun.host import paths
from vkrun.host.files import write_atomically
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import Error
from vkrun.ir.plan import Plan
from vkrun.ir.problem import Problem

VERSION = 1


@dataclass(frozen=True)
class Winner:
    kernel: str
    schedule: dict[str, int]


Planner = Callable[[Winner | None], Plan]  # None: what the rules choose


def subject_of(problem: Problem, kernel: str) -> str:
    """The best of one kernel may be worse than what `auto` takes, so each choice has its own winner."""
    return json.dumps(
        {name: value for name, value in asdict(problem).items() if name in problem.stated}
        | {"kernel": kernel},
        sort_keys=True,
    )


def store(device: DeviceInfo, subject: str, winner: Winner, plan: Plan, microseconds: float) -> Path:
    record = {
        "version": VERSION,
        "device": device.name,
        "driver_version": device.driver_version,
        "subject": subject,
        "modules": _modules(plan),
        "microseconds": microseconds,
        **asdict(winner),
    }
    write_atomically(path := _path(device, subject), json.dumps(record, indent=1) + "\n")
    return path


def find(device: DeviceInfo, subject: str, planner: Planner) -> Winner | None:
    """None if there is no winner that was verified on the modules as they are now."""
    with suppress(OSError, ValueError, LookupError, TypeError, ArithmeticError, Error):
        record = json.loads(_path(device, subject).read_bytes())
        winner = Winner(record["kernel"], record["schedule"])
        if record["version"] == VERSION and record["modules"] == _modules(planner(winner)):
            return winner
    return None


def _modules(plan: Plan) -> list[str]:
    return sorted({dispatch.module.digest for dispatch in plan.steps})


def _path(device: DeviceInfo, subject: str) -> Path:
    name = hashlib.sha256(json.dumps([device.name, device.driver_version, subject]).encode()).hexdigest()
    return paths.cache_folder() / "tuning" / f"{name[:32]}.json"
