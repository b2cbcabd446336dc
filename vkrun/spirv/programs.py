"""Running a compiler, or another program that works on shaders."""

import os
import re
import subprocess
import tempfile
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from vkrun.ir.errors import ShaderError
from vkrun.spirv.debug import with_file_names
from vkrun.spirv.source import Source, read_text

_SECONDS = 120
COPY_NAME = "vkrun-source"
_SUFFIXES = {"Slang": ".slang", "WGSL": ".wgsl"}  # by which their compilers know them
# What glslang adds to an error without saying anything new.
_NOISE = re.compile(
    r"compilation terminated|compilation errors?\.|Missing entry point|SPIR-V is not generated"
)


def compile_copy(
    source: Source,
    text: bytes,
    command: Callable[[str, str, list[str]], Sequence[str]],
    shortcut: Callable[[str, list[str]], bytes | None] = lambda copy, folders: None,
) -> bytes:
    """Compile `text` as if the source's file held it, and its includes as if they were saved in UTF-8.

    `command` is given the paths of the input and the output, and the folders to include from. It does not run
    if `shortcut` gives the module.
    """
    file = source.file.absolute()
    with tempfile.TemporaryDirectory(prefix="vkrun-") as folder:
        copy, output = (
            Path(folder, COPY_NAME + _SUFFIXES.get(source.language, "")),
            Path(folder, "vkrun-module.spv"),
        )
        copy.write_bytes(text)
        folders = [*_copy_includes(source, mirror := Path(folder, "includes"))]
        if (code := shortcut(str(copy), folders)) is None:
            done = run(command(str(copy), str(output), folders), file.name)
            code = output.read_bytes() if done.returncode == 0 and output.exists() else None

    def real_name(name: str) -> str:
        if Path(name).stem == COPY_NAME:
            return os.path.realpath(file)
        name = name.replace(str(mirror), "")
        return os.path.realpath(name) if Path(name).is_absolute() else name

    if code is not None:
        return with_file_names(code, real_name) if source.lines or source.language != "GLSL" else code
    said = done.stdout.decode(errors="replace").replace(str(copy), COPY_NAME).replace(COPY_NAME, str(file))
    said = said.replace(str(mirror), "")
    lines = [line.rstrip() for line in said.splitlines() if line.strip() not in ("", str(file))]
    errors = [line.removeprefix("ERROR: ") for line in lines if not _NOISE.search(line)]
    causes = list(_stray_characters(source, said))
    causes += errors or lines or [f"the compiler ended with status {done.returncode}"]
    raise ShaderError(f"{file.name} does not compile: " + "\n".join(causes))


def _copy_includes(source: Source, mirror: Path) -> Iterator[str]:
    """The folders to search. Each stands behind its copy, if an include in it is not plain UTF-8."""
    includes = source.files()[1:]
    is_plain = all(read_text(path) == path.read_bytes() for path in includes)
    for path in () if is_plain else includes:
        (copy := mirror / path.relative_to(path.anchor)).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(read_text(path))
    for folder in (source.file.parent, *source.include_dirs):
        if not is_plain:
            (copy := mirror.joinpath(*folder.resolve().parts[1:])).mkdir(parents=True, exist_ok=True)
            yield str(copy)
        yield str(folder.absolute())


def _stray_characters(source: Source, said: str) -> Iterator[str]:
    """Those on a line that the compiler names. An editor may not show them."""
    for file in source.files():
        for number, line in enumerate(read_text(file).decode().split("\n"), 1):
            stray = re.match(r"(?:(?!/[/*]).)*?([^\x01-\x7f])", line)  # before any comment
            if stray and re.search(rf"{re.escape(file.name)}[:(]{number}\b", said):
                name = f"U+{ord(stray[1]):04X} {unicodedata.name(stray[1], '')}".strip()
                yield f"{file.name}:{number} has the character {name}, but code must be plain ASCII"


def run(command: Sequence[str], subject: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    program = Path(command[0]).name
    try:
        return subprocess.run(
            command,
            input=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_SECONDS,
            check=False,
            env=os.environ | {"NO_COLOR": "1"},
        )
    except subprocess.TimeoutExpired:
        raise ShaderError(f"{program} did not finish {subject} in {_SECONDS} s") from None
    except (OSError, ValueError) as error:
        raise ShaderError(f"cannot run {program} on {subject}: {error}") from None
