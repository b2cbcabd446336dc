"""The key `shader` to Steps. What needs the module itself is checked when the case runs."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from vkrun.frontends.cases.shader_model import BoundModel, ShaderModel
from vkrun.frontends.cases.validation import validate
from vkrun.ir.errors import Location, ProblemError, unknown
from vkrun.ir.expressions import check_whole, names_in
from vkrun.ir.findings import KINDS
from vkrun.ir.formats import FORMATS, find_format
from vkrun.ir.plan import Sampler
from vkrun.ir.shown import shown
from vkrun.ops.shader.step import DEFAULT_SUBGROUP_SIZES, Bound, Step, Waiver, expressions_in
from vkrun.spirv.source import DEFAULT_TARGET_ENV, LANGUAGES, TARGET_ENVS, Source

_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w\s,]*\))?", re.ASCII)
_WAIVER = re.compile(r"(?P<kind>[^:]*)(:(?P<file>.+?)(:(?P<line>\d{1,9}))?)?", re.DOTALL)


def read_step(written: ShaderModel, folder: Path, tensors: Collection[str], where: Location) -> Step:
    for key in ("threads", "groups", "constants", "push", "push_default", "requires"):
        for text in expressions_in(getattr(written, key)):
            try:
                check_whole(text) if key in ("threads", "groups") else names_in(text)
            except ProblemError as error:
                raise ProblemError(f"{key}: {error}", (*where, key)) from None
    if (written.threads is None) == (written.groups is None):
        raise ProblemError("a shader needs one of threads and groups, as in threads: [numel(y)]", where)
    if not isinstance(written.push, dict | list | None):
        raise _refuse(where, "push", "a map of members, or a list of their values", written.push)
    if isinstance(written.push_default, dict | list):
        raise _refuse(where, "push_default", "a number", written.push_default)
    requires = _as_list(written.requires)
    if not all(isinstance(condition, str | bool) for condition in requires):
        raise _refuse(where, "requires", "a list of conditions, as [G == 1]", written.requires)
    grid_key = "groups" if written.threads is None else "threads"
    return Step(
        _read_source(written, folder, where),
        _read_grid(getattr(written, grid_key), grid_key, where),
        in_threads=grid_key == "threads",
        constants={key: value for key, value in by_text(written.constants).items() if value is not None},
        push=written.push if isinstance(written.push, list) else by_text(written.push),
        push_default=written.push_default,
        bind={
            key: tuple(_read_bound(each, tensors, (*where, "bind", key)) for each in _as_list(bounds))
            for key, bounds in by_text(written.bind).items()
        },
        addresses=_read_addresses(written, tensors, where),
        formats=_read_formats(written, tensors, where),
        samplers={key: Sampler(**each.model_dump()) for key, each in by_text(written.samplers).items()},
        requires=tuple(map(str, requires)),
        subgroup_size=written.subgroup_size,
        subgroup_sizes=_read_subgroup_sizes(written, where),
        allow=tuple(read_waiver(text, where) for text in written.allow),
    )


def by_text(mapping: Mapping[Any, Any] | None) -> dict[str, Any]:
    """YAML makes numbers of ids and bindings."""
    return {str(key): value for key, value in (mapping or {}).items()}


def _read_source(written: ShaderModel, folder: Path, where: Location) -> Source:
    target_env = (written.target_env or DEFAULT_TARGET_ENV).strip().lower()
    if target_env not in TARGET_ENVS:
        raise ProblemError(unknown("target_env", written.target_env, TARGET_ENVS), (*where, "target_env"))
    language = written.language and written.language.strip().lower()
    if language is not None and language not in LANGUAGES:
        raise ProblemError(unknown("language", written.language, LANGUAGES), (*where, "language"))
    # A preamble stands in the case file, so what it includes is sought there too.
    include_dirs = written.include_dirs + ["."] * ("include" in (written.preamble or ""))
    return Source(
        (folder / written.file).absolute(),
        defines={name: _read_define(name, text, where) for name, text in (written.defines or {}).items()},
        include_dirs=tuple(dict.fromkeys((folder / path).absolute() for path in include_dirs)),
        target_env=target_env,
        entry=written.entry,
        lines=True,
        preamble=written.preamble or "",
        stated_language=language,
    )


def _read_subgroup_sizes(written: ShaderModel, where: Location) -> tuple[int, ...]:
    required, meant = written.subgroup_size, written.subgroup_sizes
    if required and required.bit_count() > 1:
        raise _refuse(where, "subgroup_size", "a power of two", required)
    if meant is None:
        return (required,) if required else DEFAULT_SUBGROUP_SIZES
    if any(size.bit_count() > 1 for size in meant):
        raise _refuse(where, "subgroup_sizes", "powers of two", meant)
    if required and required not in meant:
        raise _refuse(where, "subgroup_size", f"one of the subgroup_sizes {meant}", required)
    return tuple(sorted(set(meant)))


def read_waiver(text: str, where: Location) -> Waiver:
    parts = _WAIVER.fullmatch(text.strip())
    if parts is None or (parts["file"] or "").isdecimal():
        raise _refuse(where, "allow", "a list of KIND or KIND:FILE:LINE, as bounds:my.comp:41", text)
    if parts["kind"] not in KINDS:
        raise ProblemError(f"allow: {unknown('kind of finding', parts['kind'], KINDS)}", (*where, "allow"))
    return Waiver(parts["kind"], parts["file"], int(parts["line"]) if parts["line"] else None)


def _read_define(name: str, text: object, where: Location) -> str:
    split = any(str(part).count("(") != str(part).count(")") for part in (name, text))
    if split or not _MACRO.fullmatch(name):
        hint = '. YAML splits {F(a, b): max(a, b)} at the commas, so quote this: {"F(a, b)": "max(a, b)"}'
        raise ProblemError(f"defines: {name!r} is not a whole macro{hint * split}", (*where, "defines", name))
    if isinstance(text, dict | list):
        raise _refuse((*where, "defines"), name, "text; quote it", text)
    if isinstance(text, bool):
        return str(text).lower()
    return "1" if text is None else " ".join(str(text).splitlines())


def _read_grid(written: object, key: str, where: Location) -> tuple[int | str, ...]:
    counts = _as_list(written)
    if not 1 <= len(counts) <= 3 or not all(
        isinstance(n, str) or (type(n) is int and 0 <= n < 2**64) for n in counts
    ):
        raise _refuse(where, key, "one to three counts or expressions", written)
    return tuple(counts)


def _read_bound(written: object, tensors: Collection[str], where: Location) -> Bound:
    if not isinstance(written, dict):
        return Bound(() if written is None else _known([str(written)], tensors, "bind", where))
    model = validate(BoundModel, written, where)
    if [bool(model.tensor), bool(model.levels), bool(model.members)].count(True) != 1:
        raise ProblemError("bind: give one of tensor, levels and members", where)
    if not model.tensor and (model.offset or model.size):
        raise ProblemError("bind: offset and size go with tensor", where)
    first, *mips = _known(model.levels, tensors, "bind", where) or [""]
    if len({first, *mips}) < len(model.levels):
        raise ProblemError("bind: each level needs a tensor of its own", where)
    return Bound(
        (first,) if first else _known(model.tensor, tensors, "bind", where),
        model.offset,
        model.size,
        tuple(mips),
        {key: _known(names, tensors, "bind", where) for key, names in by_text(model.members).items()},
    )


def _read_addresses(
    written: ShaderModel, tensors: Collection[str], where: Location
) -> dict[str, dict[int, str]]:
    _known(written.addresses or (), tensors, "addresses", (*where, "addresses"))
    return {
        holder: texts if isinstance(texts, dict) else {8 * number: text for number, text in enumerate(texts)}
        for holder, texts in (written.addresses or {}).items()
    }


def _read_formats(written: ShaderModel, tensors: Collection[str], where: Location) -> dict[str, str]:
    formats, where = {}, (*where, "formats")
    for name, text in (written.formats or {}).items():
        _known([name], tensors, "formats", where)
        if not (found := find_format(text)):
            raise ProblemError(f"formats: {unknown('format', text, ['rgba8', *FORMATS])}", where)
        formats[name] = found.name
    return formats


def _known(names: Collection[str], tensors: Collection[str], key: str, where: Location) -> tuple[str, ...]:
    for name in names:
        if name not in tensors:
            raise ProblemError(f"{key}: {unknown('tensor', name, tensors)}", where)
    return tuple(names)


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _refuse(where: Location, key: str, wanted: str, value: object) -> ProblemError:
    return ProblemError(f"{key} must be {wanted}, not {shown(value)}", (*where, key))
