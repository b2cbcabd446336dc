"""Running a program with the layer, and with all else as it would have been."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from vkrun.frontends.watch.build import LAYER, layer_folder
from vkrun.frontends.watch.snapshots import POISON
from vkrun.ir.errors import UsageError

_STOPPED = "stopped"  # the layer writes an error number into this file, for which room is made beforehand


def record(command: Sequence[str], folder: Path, every_dispatch: bool = False, poison: bool = False) -> int:
    """Run the command to its end, with the capture going to `folder`. A negative status is a signal."""
    environment = os.environ | {"VKRUN_WATCH_FOLDER": str(folder)}
    if every_dispatch:
        environment["VKRUN_WATCH_EVERY_DISPATCH"] = "1"
    if poison:
        environment["VKRUN_WATCH_POISON"] = str(POISON)
    # The loader ignores the second if the first is set, and setting the first hides the system's layers.
    search = "VK_LAYER_PATH" if "VK_LAYER_PATH" in environment else "VK_ADD_LAYER_PATH"
    # Last is nearest to the driver, so the other layers see none of this one's copies.
    for variable, value in ((search, str(layer_folder(folder))), ("VK_INSTANCE_LAYERS", LAYER)):
        environment[variable] = os.pathsep.join(filter(None, (environment.get(variable), value)))
    try:
        (folder / _STOPPED).write_text(" " * 16)
    except OSError as error:
        raise UsageError(f"cannot record into {folder.parent}: {error.strerror}") from None
    try:
        program = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None
    with ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            before = signal.signal(number, lambda received, _: _pass_on(program, received))
            handlers.callback(signal.signal, number, before)
        return program.wait()


def _pass_on(program: subprocess.Popen[bytes], number: int) -> None:
    """A terminal's Ctrl-C has reached the program already, and many take a second one as "quit at once"."""
    if number != signal.SIGINT or not _is_in_foreground():
        program.send_signal(number)


def _is_in_foreground() -> bool:
    try:
        with Path("/dev/tty").open("rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def why_stopped(folder: Path) -> str | None:
    """If the layer could not go on writing."""
    number = (folder / _STOPPED).read_text().strip()
    return os.strerror(int(number)) if number.isdecimal() else None
