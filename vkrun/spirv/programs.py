"""Running a compiler, or another program that works on shaders."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from vkrun.ir.errors import ShaderError
from vkrun.spirv.debug import with_file_names
from vkrun.spirv.encodings import encoding_faults
from vkrun.spirv.source import Source, read

_SECONDS = 120
COPY_NAME = "vkrun-source"
_SUFFIXES = {"Slang": ".slang", "WGSL": ".wgsl"}  # by which their compilers know them
# What glslang adds to an error without saying anything new.
_NOISE = re.compile(
    r"compilation terminated|compilation errors?\.|Missing entry point|SPIR-V is not generated"
)


def compile_copy(source: Source, text: bytes, command: Callable[[str, str], Sequence[str]]) -> bytes:
    """Compile `text` as if the source's file held it. `command` is given the input's and output's path."""
    file = source.file.absolute()
    with tempfile.TemporaryDirectory(prefix="vkrun-") as folder:
        copy, output = (
            Path(folder, COPY_NAME + _SUFFIXES.get(source.language, "")),
            Path(folder, "vkrun-module.spv"),
        )
        copy.write_bytes(text)
        done = run(command(str(copy), str(output)), file.name)
        code = output.read_bytes() if done.returncode == 0 and output.exists() else None

    def real_name(name: str) -> str:
        if Path(name).stem == COPY_NAME:
            return os.path.realpath(file)
        return os.path.realpath(name) if Path(name).is_absolute() else name

    if code is not None:
        return with_file_names(code, real_name) if source.lines or source.language != "GLSL" else code
    said = done.stdout.decode(errors="replace").replace(str(copy), COPY_NAME).replace(COPY_NAME, str(file))
    lines = [line.rstrip() for line in said.splitlines() if line.strip() not in ("", str(file))]
    errors = [line.removeprefix("ERROR: ") for line in lines if not _NOISE.search(line)]
    causes = list(encoding_faults({path: read(path) for path in source.files()}, said))
    causes += errors or lines or [f"the compiler ended with status {done.returncode}"]
    raise ShaderError(f"{file.name} does not compile: " + "\n".join(causes))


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
