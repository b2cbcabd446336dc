"""From `--device` to what runs the Plans."""

from vkrun.core.executor import Executor
from vkrun.gpu import open_device


def open_executor(choice: str | int | None, *, validate: bool = False, printf: bool = False) -> Executor:
    return open_device(choice, validate=validate)
