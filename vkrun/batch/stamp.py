"""When a report was made, and by which vkrun."""

from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def vkrun_version() -> str | None:
    try:
        return version("vkrun")
    except PackageNotFoundError:  # a checkout on PYTHONPATH
        return None
