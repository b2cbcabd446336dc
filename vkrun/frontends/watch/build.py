"""Compiling the layer with the machine's C compiler, once, into the cache."""

import hashlib
import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from vkrun.host.paths import cache_folder
from vkrun.ir.errors import UsageError

LAYER = "VK_LAYER_VKRUN_watch"
SOURCES = Path(__file__).parent / "layer"
_LIBRARY = "libvkrun_watch.so"
# The layer has a thread and exit handlers, so it must outlast the instance that loaded it.
_STAYS_LOADED = ["-Wl,-z,nodelete"] if sys.platform != "darwin" else []
_FLAGS = ["-std=gnu11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread", *_STAYS_LOADED]
_MANIFEST = {
    "file_format_version": "1.1.2",
    "layer": {
        "name": LAYER,
        "type": "GLOBAL",
        "library_path": f"./{_LIBRARY}",
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "Records compute work for vkrun watch",
        "functions": {f"vk{name}": f"vkrun_{name}" for name in ("GetInstanceProcAddr", "GetDeviceProcAddr")},
    },
}


def layer_folder(fallback: Path) -> Path:
    """The folder with the layer and its manifest. It is made in `fallback` if the cache is not writable."""
    if sys.platform == "win32":
        raise UsageError("vkrun watch does not run on Windows")
    flags = [*_FLAGS, *shlex.split(os.environ.get("VKRUN_LAYER_CFLAGS", ""))]
    digest = hashlib.sha256(repr((flags, _MANIFEST, platform.machine(), platform.libc_ver())).encode())
    for file in sorted(SOURCES.glob("*.[ch]")):
        digest.update(file.read_bytes())
    folder = cache_folder() / "watch" / digest.hexdigest()[:16]
    if (folder / _LIBRARY).is_file():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
    except OSError:
        return _build(Path(tempfile.mkdtemp(dir=fallback)), flags)
    try:
        _build(draft, flags)
        with suppress(OSError):  # another run was quicker
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def _build(folder: Path, flags: list[str]) -> Path:
    package = find_spec("vulkan")  # it ships Vulkan's declarations; importing it would open the loader
    assert package and package.origin
    whole = folder / "whole.c"  # as one unit, they compile in half the time
    whole.write_text("".join(f'#include "{file.name}"\n' for file in sorted(SOURCES.glob("*.c"))))
    command: list[str | Path] = [
        *_compiler(),
        *flags,
        "-isystem",
        Path(package.origin).parent,
        *("-I", SOURCES, whole),
        "-o",
        folder / _LIBRARY,
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
    if done.returncode:
        raise UsageError(
            f"the C compiler {command[0]} could not build the layer:\n{done.stderr.strip()[-4000:]}"
        )
    (folder / "layer.json").write_text(json.dumps(_MANIFEST))
    return folder


def _compiler() -> list[str]:
    named = shlex.split(os.environ.get("CC", ""))
    for command in [named] if named else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    lack = f"CC names {named[0]}, which was not found" if named else "there is no cc, gcc or clang on PATH"
    raise UsageError(
        f"vkrun watch needs a C compiler to build its layer, once, but {lack}. "
        "Install one, as with `apt install gcc`, or name one in CC"
    )
