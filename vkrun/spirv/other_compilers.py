"""Slang through slangc, and WGSL through naga."""

import shutil

from vkrun.ir.errors import ShaderError
from vkrun.spirv.glslang import after_preamble
from vkrun.spirv.programs import compile_copy
from vkrun.spirv.source import DEFAULT_TARGET_ENV, Source, read_text

# For each language, its compiler and where to get it.
COMPILERS = {
    "Slang": ("slangc", "It comes with Slang's releases and with the Vulkan SDK"),
    "WGSL": ("naga", "Install it with `cargo install naga-cli`"),
}
_SPIRV_VERSIONS = {
    "vulkan1.0": "1.0",
    "vulkan1.1": "1.3",
    "vulkan1.2": "1.5",
    "vulkan1.3": "1.6",
    "vulkan1.4": "1.6",
}


def find_compiler(language: str) -> str:
    name, advice = COMPILERS[language]
    program = shutil.which(name)
    if program is None:
        raise ShaderError(
            f"compiling {language} needs the program {name}, which is not on PATH. {advice}; "
            "or give a .spv file, which needs no compiler"
        )
    return program


def compile_other(source: Source) -> bytes:
    program, text = find_compiler(source.language), read_text(source.file)
    return (_compile_slang if source.language == "Slang" else _compile_wgsl)(program, source, text)


def _compile_slang(program: str, source: Source, text: bytes) -> bytes:
    version = max(_SPIRV_VERSIONS[source.target_env], "1.3")  # slangc writes none older by itself
    flags = ["-target", "spirv", "-profile", f"spirv_{version.replace('.', '_')}", "-fvk-use-entrypoint-name"]
    flags += ["-O0", "-g1"] if source.lines else []
    flags += ["-entry", source.entry, "-stage", "compute"] if source.entry else []
    flags += [f"-D{name}={value}" for name, value in source.defines.items()]
    text = after_preamble(source.preamble_bytes, text)
    return compile_copy(
        source,
        text,
        lambda copy, output, folders: [
            program,
            copy,
            *flags,
            *(f"-I{each}" for each in folders),
            "-o",
            output,
        ],
    )


def _compile_wgsl(program: str, source: Source, text: bytes) -> bytes:
    """WGSL has no macros, so the defines set its `override` constants."""
    flags = ["-g"]  # it keeps the names
    if source.target_env != DEFAULT_TARGET_ENV:  # older releases have no such option
        flags += ["--spirv-version", _SPIRV_VERSIONS[source.target_env]]
    flags += [word for name, value in source.defines.items() for word in ("--override", f"{name}={value}")]
    text += b"\n" + source.preamble_bytes  # declarations may come in any order, and no line moves
    return compile_copy(source, text, lambda copy, output, _: [program, *flags, copy, output])
