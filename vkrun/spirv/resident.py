"""Compiling GLSL without starting glslang each time.

The program spends 0.2 s on declaring GLSL's built-in functions, and a few milliseconds on a usual shader.
Its library declares them once. That runs in another process, so that a crash or a hang of it does no harm.
"""

import atexit
import marshal
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from vkrun.spirv.source import TARGET_ENVS, Source

_SERVER = Path(__file__).with_name("glslang_server.py")
# Of the one release whose structures the server declares.
_LIBRARIES = ("libglslang.so.16", "libglslang-default-resource-limits.so.16")

# By their libraries, and by their parent, since a fork must not share them.
_idle: defaultdict[tuple[Path, int], list[subprocess.Popen[bytes]]] = defaultdict(list)


def compile_resident(program: str, source: Source, copy: str, folders: list[str]) -> bytes | None:
    """What `program` would make of the copy, or None: then run it, which also puts any error into words."""
    folder = Path(program).resolve().parent.parent / "lib"
    libraries = [folder / name for name in _LIBRARIES]
    text = Path(copy).read_bytes()
    defines = [os.fsencode(f"#define {name} {value}") for name, value in source.defines.items()]
    is_usual = source.language == "GLSL" and source.target_env in TARGET_ENVS and not source.entry
    is_plain = b"\0" not in text and not any(set(line) & set(b"\0\n\\") for line in defines)
    if not (is_usual and is_plain and all(map(Path.is_file, libraries))):
        return None
    request = (
        text,
        os.fsencode(copy),
        b"".join(line + b"\n" for line in defines),
        list(map(os.fsencode, folders)) if len(source.files()) > 1 else [],
        TARGET_ENVS.index(source.target_env),
        source.lines,
    )
    with suppress(OSError, EOFError, ValueError):
        return _ask(_idle[folder, os.getpid()], libraries, marshal.dumps(request))
    return None


def _ask(idle: list[subprocess.Popen[bytes]], libraries: list[Path], request: bytes) -> bytes | None:
    try:
        server = idle.pop()
    except IndexError:
        server = subprocess.Popen(
            [sys.executable, "-I", "-S", _SERVER, *libraries],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    assert server.stdin and server.stdout
    try:
        server.stdin.write(request)
        server.stdin.flush()
        code: bytes | None = marshal.load(server.stdout)
    except BaseException:  # after Ctrl-C too, or the next shader would get this one's reply
        _end(server)
        raise
    idle.append(server)
    return code


def _end(server: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), server:
        server.kill()


@atexit.register
def _end_all() -> None:
    for (_, parent), servers in _idle.items():
        while servers and parent == os.getpid():
            _end(servers.pop())
