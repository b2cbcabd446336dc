"""Loading a user's shader. What was compiled once is kept, by content, in memory and on disk."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from vkrun.host import paths
from vkrun.host.files import write_atomically
from vkrun.ir.errors import ShaderError, UsageError
from vkrun.spirv.binary import MAGIC
from vkrun.spirv.glslang import validate
from vkrun.spirv.other_compilers import find_compiler
from vkrun.spirv.reflect import Reflection
from vkrun.spirv.source import Source, read

_HASH_BYTES = 32
_FIRST_INSTRUCTION = 20
_CAPABILITY, _SHADER, _INPUT_OUTPUT_16 = (word.to_bytes(4, "little") for word in (2 << 16 | 17, 1, 4436))


def load_shader(source: Source) -> Reflection:
    """From source text, or from SPIR-V that any compiler made."""
    code = read(source.file)
    if source.file.suffix != ".spv" and not code.startswith(MAGIC):
        code = _compile_once(source)
    elif source.defines or source.include_dirs or source.preamble:
        raise ShaderError(
            f"{source.file.name} is compiled already, so it takes no defines, include_dirs or preamble"
        )
    return _reflect(source.file.name, code, source.entry)


@lru_cache(64)
def _reflect(name: str, code: bytes, entry: str | None) -> Reflection:
    reflection = Reflection(name, _for_compute(code), entry)
    validate(name, code)
    return reflection


def _for_compute(code: bytes) -> bytes:
    """Without StorageInputOutput16, which naga declares for any f16 and many devices lack.

    A compute shader has no use for it. It gives way to a second declaration of Shader, so nothing moves.
    """
    at = _FIRST_INSTRUCTION
    while code[at : at + 4] == _CAPABILITY:
        if code[at + 4 : at + 8] == _INPUT_OUTPUT_16:
            return code[: at + 4] + _SHADER + code[at + 8 :]
        at += 8
    return code


def _compile_once(source: Source) -> bytes:
    """An entry is the hash of its compiler, the hash of its code, and the code."""
    path = paths.cache_folder() / "shaders-2" / source.digest()
    compiler = _compiler_hash(source)
    with suppress(OSError):
        entry = path.read_bytes()
        made_by, seal, code = (
            entry[:_HASH_BYTES],
            entry[_HASH_BYTES : 2 * _HASH_BYTES],
            entry[2 * _HASH_BYTES :],
        )
        if compiler in (None, made_by) and seal == hashlib.sha256(code).digest():
            return code
    program, compile_with = find_compiler(source)
    code = compile_with(program, source)
    with suppress(OSError, UsageError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, (compiler or b"") + hashlib.sha256(code).digest() + code)
    return code


def _compiler_hash(source: Source) -> bytes | None:
    """It changes when the compiler is replaced. With no compiler, any entry will do."""
    try:
        status = Path(find_compiler(source)[0]).stat()
    except ShaderError:
        return None
    return hashlib.sha256(f"{status.st_size} {status.st_mtime_ns}".encode()).digest()
