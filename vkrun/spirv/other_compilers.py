"""Choosing a source's compiler; and all but glslang: slangc, naga for WGSL, and DXC for HLSL."""

import re
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from vkrun.ir.errors import ShaderError
from vkrun.spirv.glslang import REGISTER_SHIFTS, after_preamble, compile_glsl, find_glslang, hlsl_interface
from vkrun.spirv.programs import compile_copy
from vkrun.spirv.source import Source, read_text

_SPIRV_VERSIONS = {
    "vulkan1.0": "1.0",
    "vulkan1.1": "1.3",
    "vulkan1.2": "1.5",
    "vulkan1.3": "1.6",
    "vulkan1.4": "1.6",
}
_WAVE_OPERATION = re.compile(rb"\b(Wave|Quad)[A-Z]\w+\s*\(")


def find_compiler(source: Source) -> tuple[str, Callable[[str, Source], bytes]]:
    """The program, and the function that runs it."""
    if source.language == "Slang":
        advice = "Install it with `pip install 'vkrun[slang]'`, or take it from the Vulkan SDK"
        return shutil.which("slangc") or _packaged_slangc() or _missing(
            "Slang", "slangc", advice
        ), _compile_slang
    if source.language == "WGSL":
        advice = "Install it with `cargo install naga-cli`"
        return shutil.which("naga") or _missing("WGSL", "naga", advice), _compile_wgsl
    if source.language == "HLSL" and _has_wave_operations(source) and (dxc := shutil.which("dxc")):
        return dxc, _compile_hlsl
    return find_glslang(), _compile_with_glslang


def _missing(language: str, name: str, advice: str) -> str:
    raise ShaderError(
        f"compiling {language} needs the program {name}, which is not on PATH. {advice}; "
        "or give a .spv file, which needs no compiler"
    )


def _packaged_slangc() -> str | None:
    """Slang's makers ship it inside their package for PyTorch."""
    package = find_spec("slangtorch")
    return (
        shutil.which("slangc", path=Path(package.origin).with_name("bin"))
        if package and package.origin
        else None
    )


def _has_wave_operations(source: Source) -> bool:
    return any(_WAVE_OPERATION.search(read_text(file)) for file in source.files())


def _compile_with_glslang(_: str, source: Source) -> bytes:
    try:
        return compile_glsl(source)
    except ShaderError as error:
        if source.language == "HLSL" and _has_wave_operations(source):
            raise ShaderError(
                f"{error}\nglslang knows only some wave operations: put dxc on PATH, or give language: slang"
            ) from None
        raise


def _compile_hlsl(program: str, source: Source) -> bytes:
    text = read_text(source.file)
    entry, collide = hlsl_interface(source, text)
    target = min(
        max(source.target_env, "vulkan1.1"), "vulkan1.3"
    )  # waves need the first; DXC ends at the last
    flags = ["-spirv", "-T", "cs_6_6", "-E", entry, f"-fspv-target-env={target}", *["-Zi"] * source.lines]
    for letter, first in REGISTER_SHIFTS.items() if collide else ():
        flags += [f"-fvk-{letter}-shift", str(first), "all"]
    return _run_with_includes(program, source, flags, "-Fo")


def _compile_slang(program: str, source: Source) -> bytes:
    version = max(_SPIRV_VERSIONS[source.target_env], "1.3")  # slangc writes none older by itself
    flags = ["-target", "spirv", "-profile", f"spirv_{version.replace('.', '_')}", "-fvk-use-entrypoint-name"]
    flags += ["-O0", *["-g1"] * source.lines]  # the driver optimizes, and a packaged slangc has no optimizer
    flags += ["-entry", source.entry, "-stage", "compute"] if source.entry else []
    return _run_with_includes(program, source, flags, "-o")


def _run_with_includes(program: str, source: Source, flags: list[str], output_flag: str) -> bytes:
    defines = [f"-D{name}={value}" for name, value in source.defines.items()]

    def command(copy: str, output: str, folders: list[str]) -> list[str]:
        return [program, copy, *flags, *defines, *(f"-I{each}" for each in folders), output_flag, output]

    return compile_copy(source, after_preamble(source.preamble_bytes, read_text(source.file)), command)


def _compile_wgsl(program: str, source: Source) -> bytes:
    """WGSL has no macros, so the defines set its `override` constants."""
    flags = ["-g"]  # it keeps the names
    flags += [word for name, value in source.defines.items() for word in ("--override", f"{name}={value}")]
    # Declarations may come in any order, and no line moves.
    text = read_text(source.file) + b"\n" + source.preamble_bytes

    def compiled(*more: str) -> bytes:
        return compile_copy(source, text, lambda copy, output, _: [program, *flags, *more, copy, output])

    try:
        return compiled("--spirv-version", _SPIRV_VERSIONS[source.target_env])  # its own default is 1.0
    except ShaderError as error:
        if "--spirv-version" not in str(error):
            raise
    return compiled()  # an older release has no such option
