"""Every refusal is one of these."""

from collections.abc import Iterable
from difflib import get_close_matches

Location = tuple[str | int, ...]


class Error(Exception):
    """vkrun refused a request, or could not finish it. The message names the cause."""


class UsageError(Error):
    """A bad option or file: nothing ran."""


class ProblemError(Error):
    """Shapes, types or attributes that make no operation."""

    def __init__(self, message: str, where: Location = ()) -> None:
        super().__init__(message)
        self.where = where  # the keys that lead from a case to the culprit, as ("attrs", "stride")


class ShaderError(Error):
    """A shader does not compile, load or bind."""


class UnsupportedError(Error):
    """The work cannot be done in this way, or on this device."""


class DeviceLimitError(UnsupportedError):
    """The device lacks a feature, or the work is past one of its limits."""


class NoDeviceError(Error):
    """There is no Vulkan loader, no driver, or no device of that name."""


class DeviceError(Error):
    """The driver failed a call: out of memory, say."""


class DeviceLostError(DeviceError):
    """The device is gone, and must be opened again."""


class DeviceTimeoutError(DeviceLostError):
    """The device did not finish in time. It may spin on, so nothing of it can be released."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """The message for a name that is not among the choices, with the nearest one."""
    known = list(choices)
    nearest = get_close_matches(str(name), known, n=1)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}{hint} (known: {', '.join(known) or 'none'})"


def either(names: Iterable[str]) -> str:
    """For a message, as "a, b or c"."""
    *first, last = names
    return f"{', '.join(first)} or {last}" if first else last
