"""Running Khronos' programs: glslang to compile, spirv-val to check."""

import codecs
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from vkrun.core.errors import ShaderError
from vkrun.spirv.debug import with_file_names

TARGET_ENVS = ("vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3", "vulkan1.4")
DEFAULT_TARGET_ENV = "vulkan1.2"
_SECONDS = 120
_VERSION = re.compile(rb"(?:\s|//[^\n]*+|/\*.*?\*/)*+#[ \t]*version[ \t]+\d+[ \t]*[a-z]*", re.DOTALL)
_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*["<]([^">\r\n]{1,255})[">]')
# What glslang adds to an error without saying anything new.
_NOISE = re.compile(
    r"compilation terminated|compilation errors?\.|Missing entry point|SPIR-V is not generated"
)


@dataclass(frozen=True)
class Source:
    """A GLSL compute shader, and all that decides what it compiles to."""

    file: Path
    defines: Mapping[str, str] = field(default_factory=dict)
    include_dirs: tuple[Path, ...] = ()
    target_env: str = DEFAULT_TARGET_ENV
    entry: str | None = None
    lines: bool = False  # whether the module tells each instruction's file and line

    def flags(self) -> list[str]:
        flags = ["-V", "-S", "comp", "--target-env", self.target_env, *["-g"] * self.lines]
        flags += ["-e", self.entry, "--source-entrypoint", "main"] if self.entry else []
        return flags + [f"-D{name}={text}" for name, text in self.defines.items()]

    def digest(self) -> str:
        """Of the flags and of every file that may be included. Line endings do not count."""
        files = self.files()
        texts = [path.read_bytes().replace(b"\r\n", b"\n") for path in files]
        if self.lines:  # only then are the paths in the module
            texts += map(os.fsencode, files)
        parts = [self.flags(), [hashlib.sha256(text).hexdigest() for text in texts]]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def files(self) -> list[Path]:
        """The source, and every file that an #include of it could mean, whatever #if it stands under."""
        found: dict[Path, None] = {}

        def visit(path: Path, folders: Iterable[Path]) -> None:
            if path.resolve() in found:
                return
            found[path.resolve()] = None
            folders = (path.parent, *folders)  # glslang tries the folder of each file on the way here
            for name in _INCLUDE.findall(read(path)):
                for folder in dict.fromkeys(folders):
                    if (candidate := folder / os.fsdecode(name)).is_file():
                        visit(candidate, folders)

        visit(self.file, self.include_dirs)
        return list(found)


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ShaderError(f"cannot read {path}: {error.strerror}") from None


def find_glslang() -> str:
    program = shutil.which("glslang") or shutil.which("glslangValidator")
    if program is None:
        raise ShaderError(
            "compiling GLSL needs Khronos' glslang program, which is not on PATH. Install it with "
            "`apt install glslang-tools`, `conda install -c conda-forge glslang` or the Vulkan SDK; "
            "or give a .spv file, which needs no compiler"
        )
    return program


def compile_glsl(source: Source) -> bytes:
    """SPIR-V with its names, and not optimized. A ShaderError has each error's file and line."""
    text, file = _with_includes_enabled(read(source.file)), source.file.absolute()
    with tempfile.TemporaryDirectory(prefix="vkrun-") as folder:
        copy, output = Path(folder, "vkrun-source"), Path(folder, "vkrun-module")
        copy.write_bytes(text)
        # glslang tries the last -I first.
        folders = [f"-I{path.absolute()}" for path in reversed((file.parent, *source.include_dirs))]
        done = _run([find_glslang(), *source.flags(), *folders, "-o", str(output), str(copy)], file.name)
        if done.returncode == 0 and output.exists():
            code = output.read_bytes()
            if source.lines:
                return with_file_names(
                    code, lambda name: os.path.realpath(file if name == str(copy) else name)
                )
            return code
    said = done.stdout.decode(errors="replace").replace(str(copy), str(file))
    lines = [line.strip() for line in said.splitlines() if line.strip() not in ("", str(file))]
    errors = [line.removeprefix("ERROR: ") for line in lines if not _NOISE.search(line)]
    cause = "\n".join(errors or lines) or f"glslang ended with status {done.returncode}"
    raise ShaderError(f"{file.name} does not compile: {cause}")


def _with_includes_enabled(text: bytes) -> bytes:
    """As glslc has them. glslang's -P would do this, but Debian 12's release lacks it."""
    text = text.removeprefix(codecs.BOM_UTF8)
    if version := _VERSION.match(text):
        line = version[0].count(b"\n") + 1
        extension = b"\n#extension GL_GOOGLE_include_directive : enable\n#line %d\n" % line
        return version[0] + extension + text[version.end() :]
    return text


def validate(name: str, code: bytes) -> None:
    """Have spirv-val, where it is installed, refuse a module that might crash a driver."""
    program = shutil.which("spirv-val")
    if program is None:
        return
    # The layouts and the mode that a device may allow; whether this one does is not spirv-val's to say.
    allowed = ["--scalar-block-layout", "--workgroup-scalar-block-layout", "--allow-localsizeid"]
    done = _run([program, "--target-env", "vulkan1.3", *allowed, "-"], name, code)
    # One that is older than a module's capabilities or its source language cannot judge it.
    if done.returncode and not re.search(rb"Invalid (capability|source language) operand", done.stdout):
        raise ShaderError(f"{name} is not valid SPIR-V: {done.stdout.decode(errors='replace').strip()}")


def _run(command: list[str], subject: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    program = Path(command[0]).name
    try:
        return subprocess.run(
            command,
            input=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ShaderError(f"{program} did not finish {subject} in {_SECONDS} s") from None
    except (OSError, ValueError) as error:
        raise ShaderError(f"cannot run {program} on {subject}: {error}") from None
