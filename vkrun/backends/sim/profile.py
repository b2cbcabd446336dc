"""The devices that the simulator can stand in for. Each is a file in profiles/."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vkrun.ir.device_info import SIMULATED, DeviceInfo
from vkrun.ir.errors import NoDeviceError, unknown
from vkrun.ir.plan import Limits, MatrixShape

_FOLDER = Path(__file__).parent / "profiles"


@dataclass(frozen=True)
class Profile:
    info: DeviceInfo
    limits: Limits


def profile_names() -> list[str]:
    return sorted(SIMULATED + path.stem for path in _FOLDER.glob("*.toml"))


def load_profile(name: str) -> Profile:
    """By its whole name, as "sim:amd"."""
    names = profile_names()
    if name not in names:
        raise NoDeviceError(unknown("simulated device", name, names))
    table = tomllib.loads((_FOLDER / f"{name.removeprefix(SIMULATED)}.toml").read_text(encoding="utf-8"))
    limits: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in table["limits"].items()
    }
    info = DeviceInfo(names.index(name), name, "virtual", "simulator", table["models"], table["api_version"])
    limits["matrix_shapes"] = tuple(MatrixShape(*shape) for shape in table.get("matrix_shapes", ()))
    return Profile(info, Limits(frozenset(table["features"].split()), **limits))
