"""Writing a folder, and reading one with all its checks."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vkrun.backends.c import document as doc
from vkrun.backends.c.bundle import Bundle, Target, Trial
from vkrun.backends.c.describe import describe
from vkrun.backends.c.tables import plan_header, test_header
from vkrun.host.files import check_writable, write_atomically
from vkrun.ir.errors import UsageError

PLAN_FILE, SCHEMA_FILE = "plan.json", "plan.schema.json"
_SOURCES = ("vkrun.h", "main.c")
_OWN_NAMES = (PLAN_FILE, SCHEMA_FILE, *_SOURCES, "plan.h", "test.h", "modules", "data", "test")


def check_target(folder: Path) -> None:
    """An earlier export may be replaced, but none of the user's own files."""
    check_writable(folder / PLAN_FILE)
    taken = [name for name in _OWN_NAMES if (folder / name).exists()]
    if taken and not _is_export(folder):
        raise UsageError(f"{folder} is no exported Plan, but has a {taken[0]}; export to another folder")


def write_folder(folder: Path, bundle: Bundle, target: Target, trial: Trial) -> doc.Document:
    check_target(folder)
    document, files = describe(bundle, target, trial)
    stale: set[str] = set()
    with suppress(UsageError):
        stale = read_document(folder).files.keys() - files.keys()
    plain = document.model_dump(mode="json", exclude_defaults=True)
    text = _json_text(plain | {"checksum": checksum(plain)}).encode()
    sources = package_files(__package__) / "sources"
    contents: dict[str, str | bytes] = {
        PLAN_FILE: text,  # first, so that a folder that was left unfinished is known for an export
        **files,
        **{name: (sources / name).read_bytes() for name in _SOURCES},
        "plan.h": plan_header(document),
        "test.h": test_header(document, doc.File.of(text)),
        SCHEMA_FILE: json.dumps(doc.json_schema(), indent=1) + "\n",
    }
    for name, content in contents.items():
        write_atomically(folder / name, content)
    for name in stale:
        with suppress(OSError):
            (folder / name).unlink()
    return document


def read_document(folder: Path) -> doc.Document:
    path = folder / PLAN_FILE
    try:
        plain = json.loads(_read(path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is damaged or truncated: {error}") from None
    if not isinstance(plain, dict) or plain.get("format") != doc.FORMAT:
        raise UsageError(f"{path} is not a Plan that vkrun exported")
    if isinstance(version := plain.get("version"), int) and version > doc.VERSION:
        raise UsageError(
            f"{path} is of version {version}, newer than this vkrun's {doc.VERSION}: upgrade vkrun"
        )
    if plain.get("checksum") != checksum(plain):
        raise UsageError(f"{path} is damaged or was edited: its checksum is wrong")
    try:
        return doc.Document.model_validate(plain)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def read_file(folder: Path, document: doc.Document, name: str) -> bytes:
    data, wanted = _read(folder / name), document.files[name]
    if len(data) < wanted.size:
        raise UsageError(f"{folder / name} is truncated: it has {len(data):,} of {wanted.size:,} bytes")
    if len(data) > wanted.size or zlib.crc32(data) != wanted.crc32:
        raise UsageError(f"{folder / name} is damaged or from another export")
    return data


def checksum(plain: Mapping[str, Any]) -> int:
    rest = {key: value for key, value in plain.items() if key != "checksum"}
    return zlib.crc32(json.dumps(rest, sort_keys=True, separators=(",", ":")).encode())


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _is_export(folder: Path) -> bool:
    """Even a damaged one."""
    try:
        return f'"{doc.FORMAT}"'.encode() in _read(folder / PLAN_FILE)
    except UsageError:
        return False


def _json_text(value: Any, indent: str = "") -> str:
    """With a line for each file, tensor and step."""
    flat, inner = json.dumps(value), indent + "  "
    if len(flat) < 100 or not isinstance(value, dict | list) or len(indent) > 4:
        return flat + "\n" * (not indent)
    if isinstance(value, list):
        lines, ends = list(map(json.dumps, value)), "[]"
    else:
        lines, ends = [f"{json.dumps(key)}: {_json_text(item, inner)}" for key, item in value.items()], "{}"
    return f"{ends[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{ends[1]}" + "\n" * (not indent)
