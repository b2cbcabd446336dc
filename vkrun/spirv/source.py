"""A shader's source, and all that decides what it compiles to."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from vkrun.host.text import decoded
from vkrun.ir.errors import ShaderError

TARGET_ENVS = ("vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3", "vulkan1.4")
DEFAULT_TARGET_ENV = "vulkan1.2"
LANGUAGES = {"glsl": "GLSL", "hlsl": "HLSL", "slang": "Slang", "wgsl": "WGSL"}  # by their files' suffixes
_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*["<]([^">\r\n]{1,255})[">]')
_SLANG_IMPORT = re.compile(rb'\b(?:import|__include)\s+"?([\w./-]{1,255})"?\s*;')


@dataclass(frozen=True)
class Source:
    file: Path
    defines: Mapping[str, str] = field(default_factory=dict)
    include_dirs: tuple[Path, ...] = ()
    target_env: str = DEFAULT_TARGET_ENV
    entry: str | None = None
    lines: bool = False  # whether the module tells each instruction's file and line
    preamble: str = ""
    stated_language: str | None = None  # one of LANGUAGES, for a file whose name does not tell it

    @property
    def language(self) -> str:
        return LANGUAGES.get(self.stated_language or self.file.suffix.lower()[1:], "GLSL")

    def flags(self) -> list[str]:
        """For glslang."""
        flags = ["-V", "-S", "comp", "--target-env", self.target_env, *["-g"] * self.lines]
        if self.entry and self.language != "HLSL":
            flags += ["-e", self.entry, "--source-entrypoint", "main"]
        return flags + [f"-D{name}={text}" for name, text in self.defines.items()]

    def digest(self) -> str:
        """Of the flags and of every file that may be included. Line endings do not count."""
        files = self.files()
        texts = [path.read_bytes().replace(b"\r\n", b"\n") for path in files]
        if self.lines:  # only then are the paths in the module
            texts += map(os.fsencode, files)
        if self.preamble or self.language != "GLSL":
            texts.append(ascii((self.preamble, self.language, self.entry)).encode())
        parts = [self.flags(), [hashlib.sha256(text).hexdigest() for text in texts]]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def files(self) -> list[Path]:
        """The source, and every file that an #include of it could mean, whatever #if it stands under."""
        return list(self._files_by_real_path())

    def named_files(self) -> list[Path]:
        """The same, by the paths that lead to them, which may pass through links."""
        return list(self._files_by_real_path().values())

    def _files_by_real_path(self) -> dict[Path, Path]:
        found: dict[Path, Path] = {}

        def visit(path: Path, folders: Iterable[Path], before: bytes = b"") -> None:
            if (real := path.resolve()) in found:
                return
            found[real] = path
            folders = (path.parent, *folders)  # glslang tries the folder of each file on the way here
            for name in self._mentioned(before + read_text(path)):
                for folder in dict.fromkeys(folders):
                    if (candidate := folder / name).is_file():
                        visit(candidate, folders)

        visit(self.file, self.include_dirs, self.preamble_bytes)
        return found

    @property
    def preamble_bytes(self) -> bytes:
        return self.preamble.encode(errors="replace")

    def _mentioned(self, text: bytes) -> Iterator[str]:
        yield from map(os.fsdecode, _INCLUDE.findall(text))
        for module in map(os.fsdecode, _SLANG_IMPORT.findall(text) if self.language == "Slang" else ()):
            stem = module.removesuffix(".slang")
            path = stem if "/" in stem else stem.replace(".", "/")
            yield from (f"{path}.slang", f"{path.replace('_', '-')}.slang")


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ShaderError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path) -> bytes:
    """As compilers want it: in UTF-8, with no byte order mark."""
    return decoded(read(path)).encode()
