"""`vkrun compile` and `vkrun inspect`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from vkrun.host.text import printable
from vkrun.ir.errors import UsageError, unknown

if TYPE_CHECKING:
    from vkrun.spirv.source import Source

Defines = Annotated[
    list[str] | None, Option("-D", "--define", metavar="NAME[=TEXT]", help="Define a macro. Repeatable.")
]
IncludeDirs = Annotated[
    list[Path] | None,
    Option("-I", "--include-dir", metavar="DIR", help="Look here for includes. Repeatable."),
]
TargetEnv = Annotated[str, Option("--target-env", metavar="NAME", help="vulkan1.0 to vulkan1.4.")]
Entry = Annotated[str | None, Option("--entry", metavar="NAME", help="The entry point.")]
Preamble = Annotated[str, Option("--preamble", metavar="TEXT", help="Place this before the file.")]
Language = Annotated[
    str | None,
    Option("--language", metavar="NAME", help="glsl, hlsl, slang or wgsl. Default: by the suffix."),
]


def compile_shaders(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A compute shader. Default: the built-in modules.")
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Only tell whether the built-in modules are current; needs no compiler.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Build the current modules too.")] = False,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Default: FILE, ending in .spv.")
    ] = None,
    defines: Defines = None,
    include_dirs: IncludeDirs = None,
    target_env: TargetEnv = "vulkan1.2",
    entry: Entry = None,
    preamble: Preamble = "",
    language: Language = None,
) -> None:
    """Compile GLSL, HLSL, Slang or WGSL to SPIR-V."""
    if file is None:
        if output or defines or include_dirs or entry or preamble or language:
            raise UsageError(
                "-o, -D, -I, --entry, --language and --preamble need a FILE; "
                "glsl/modules.toml sets the built-in modules"
            )
        raise typer.Exit(_check_modules() if check else _build_modules(force))
    if check:
        raise UsageError("--check is for the built-in modules, so it takes no FILE")

    from vkrun.host.files import write_atomically
    from vkrun.spirv.cache import load_shader

    source = replace(
        _source(file, defines, include_dirs, target_env, language), entry=entry, preamble=preamble
    )
    code = load_shader(source).module.code
    output = output or file.with_suffix(".spv")
    if output.resolve() == file.resolve():
        raise UsageError(f"the output would replace {file}; name another with -o")
    write_atomically(output, code)
    typer.echo(printable(f"wrote {output}"))


def inspect(
    file: Annotated[Path, Argument(metavar="FILE", help="A compute shader's source, or a .spv.")],
    defines: Defines = None,
    include_dirs: IncludeDirs = None,
    target_env: TargetEnv = "vulkan1.2",
    entry: Entry = None,
    preamble: Preamble = "",
    language: Language = None,
    case: Annotated[bool, Option("--case", help="Print a case file for it, ready to fill in.")] = False,
) -> None:
    """Show a shader's bindings, constants and push members."""
    from vkrun.frontends.draft.case import draft_case
    from vkrun.spirv.cache import load_shader
    from vkrun.spirv.describe import describe

    source = replace(
        _source(file, defines, include_dirs, target_env, language), entry=entry, preamble=preamble
    )
    reflection = load_shader(source)
    typer.echo(draft_case(source, reflection) if case else describe(reflection))


def _source(
    file: Path,
    defines: list[str] | None,
    include_dirs: list[Path] | None,
    target_env: str,
    language: str | None,
) -> "Source":
    from vkrun.spirv.source import LANGUAGES, TARGET_ENVS, Source

    if target_env not in TARGET_ENVS:
        raise UsageError(unknown("--target-env", target_env, TARGET_ENVS))
    if language is not None and language.lower() not in LANGUAGES:
        raise UsageError(unknown("--language", language, LANGUAGES))
    macros = {
        name: text if equals else "1" for name, equals, text in (d.partition("=") for d in defines or ())
    }
    return Source(
        file, macros, tuple(include_dirs or ()), target_env, stated_language=language and language.lower()
    )


def _check_modules() -> int:
    from vkrun.spirv.build import find_stale, read_manifest

    stale = find_stale()
    for name, reason in stale.items():
        typer.echo(f"{name} {reason}")
    typer.echo(
        f"{len(stale)} stale: run `vkrun compile`"
        if stale
        else f"all {len(read_manifest())} modules are current"
    )
    return int(bool(stale))


def _build_modules(everything: bool) -> int:
    from vkrun.spirv.build import build_stale

    build = build_stale(everything=everything)
    by_error: dict[str, list[str]] = {}  # the variants of one source often fail alike
    for name, error in build.failed.items():
        by_error.setdefault(error, []).append(name)
    for error, names in by_error.items():
        typer.echo(printable(f"{', '.join(names)}: {error}"), err=True)
    typer.echo(f"{len(build.built)} built, {len(build.removed)} removed, {len(build.failed)} failed")
    return int(bool(build.failed))
