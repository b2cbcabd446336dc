"""Building the modules that the manifests under glsl/ list, and telling which are out of date."""

import hashlib
import json
import os
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from vkrun.host import paths
from vkrun.ir.errors import ShaderError, UsageError, unknown
from vkrun.spirv.float_controls import with_float16_controls
from vkrun.spirv.glslang import DEFAULT_TARGET_ENV, Source, compile_glsl, find_glslang, validate
from vkrun.spirv.library import BUILT

_HASHES = "hashes.json"
_KEYS = ("source", "target_env", "defines", "variants")


@dataclass
class Build:
    built: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # each module's error


def read_manifest(glsl: Path = paths.GLSL) -> dict[str, Source]:
    """The modules of every modules.toml in the tree. All their paths start at `glsl`."""
    manifests = sorted(glsl.rglob("modules.toml"))
    if not manifests:
        raise UsageError(f"{glsl} holds no modules.toml")
    sources: dict[str, Source] = {}
    for manifest in manifests:
        listed = _read_one_manifest(manifest, glsl)
        for name in listed.keys() & sources.keys():
            raise UsageError(f"{manifest}: another manifest lists {name} too")
        sources |= listed
    return sources


def _read_one_manifest(manifest: Path, glsl: Path) -> dict[str, Source]:
    """A table with `variants` gives one module for each, named TABLE.VARIANT, with its defines."""
    try:
        tables = tomllib.loads(manifest.read_text(encoding="utf-8"))
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{manifest}: {error}") from None
    sources = {}
    for name, table in tables.items():
        for key in table.keys() - _KEYS:
            raise UsageError(f"{manifest}: {unknown(f'key of {name}', key, _KEYS)}")
        if "source" not in table:
            raise UsageError(f"{manifest}: {name} has no source")
        for variant, own in table.get("variants", {"": {}}).items():
            sources[f"{name}.{variant}" if variant else name] = Source(
                glsl / table["source"],
                {key: str(text) for key, text in (table.get("defines", {}) | own).items()},
                (glsl,),
                table.get("target_env", DEFAULT_TARGET_ENV),
            )
    return sources


def find_stale(glsl: Path = paths.GLSL, built: Path = BUILT) -> dict[str, str]:
    """What is wrong with each module that is not current. This needs no compiler."""
    sources, hashes = read_manifest(glsl), _read_hashes(built)
    stale = {path.stem: "is not in the manifest" for path in built.glob("*.spv") if path.stem not in sources}
    for name, source in sources.items():
        path = built / f"{name}.spv"
        if not source.file.is_file():
            stale[name] = f"has lost its source, {source.file}"
        elif not path.is_file() or name not in hashes:
            stale[name] = "is not built"
        elif hashes[name]["source"] != source.digest():
            stale[name] = "was built from other sources or flags"
        elif hashes[name]["module"] != hashlib.sha256(path.read_bytes()).hexdigest():
            stale[name] = "has changed since it was built"
    return dict(sorted(stale.items()))


def build_stale(glsl: Path = paths.GLSL, built: Path = BUILT, everything: bool = False) -> Build:
    """Build what is stale and remove what is no longer listed. A module that fails stays as it was."""
    sources, stale = read_manifest(glsl), find_stale(glsl, built)
    hashes = {name: entry for name, entry in _read_hashes(built).items() if name in sources}
    wanted = [name for name in sources if everything or name in stale]
    if wanted:
        find_glslang()  # its absence is one error, not one for each module
    built.mkdir(exist_ok=True)

    def build_one(name: str) -> None:
        digest, code = sources[name].digest(), with_float16_controls(compile_glsl(sources[name]))
        validate(name, code)
        (built / f"{name}.spv").write_bytes(code)
        hashes[name] = {"source": digest, "module": hashlib.sha256(code).hexdigest()}

    build = Build(removed=[name for name in stale if name not in sources])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, future in [(name, pool.submit(build_one, name)) for name in wanted]:
            try:
                future.result()
                build.built.append(name)
            except ShaderError as error:
                build.failed[name] = str(error)
    for name in build.removed:
        (built / f"{name}.spv").unlink()
    if build.built or build.removed:
        (built / _HASHES).write_text(json.dumps(hashes, indent=1, sort_keys=True) + "\n", encoding="utf-8")
    return build


def _read_hashes(built: Path) -> dict[str, dict[str, str]]:
    try:
        return dict(json.loads((built / _HASHES).read_bytes()))
    except (FileNotFoundError, ValueError):  # as after a merge conflict: everything is then stale
        return {}
