"""Loading a function together with the entries of compiled Python that it calls.

Machine code is kept on disk, by the text of the function and the source of all that is compiled into it.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

from vkrun.backends.sim.jit.definitions import Definition, Level
from vkrun.backends.sim.jit.primitives import LINKAGES, Function, Linkage
from vkrun.backends.sim.jit.subset import FUNCTIONS, compile_function, module_text, symbol
from vkrun.host import paths
from vkrun.host.collector import collector_paused
from vkrun.host.files import write_atomically
from vkrun.ir.errors import UsageError

_SEAL_BYTES = 32


class Effort(IntEnum):
    """What is optimized."""

    NOTHING = 0
    HOT = 1  # the function, and the modules of the library that have hot entries
    ALL = 2


def link(function: Definition, effort: Effort) -> Mapping[str, int]:
    """Its address by its name, which holds for as long as the result is kept."""
    level = Level.FULL if effort else Level.NONE
    return _load(function.text(), lambda: [function], [function.name], level, effort)


def is_cached(function: Definition) -> bool:
    """Whether its optimized code lies on the disk."""
    return _path(function.text(), True).is_file()


def address_of(entry: Function, effort: Effort) -> int:
    return _library(_unit_of(entry), effort)[symbol(entry)]


def has_optimized(entry: Function) -> bool:
    return _path(_unit_of(entry), True).is_file()


def needs_all(function: Definition) -> bool:
    """Whether it often calls what only the highest effort optimizes."""
    return any(
        LINKAGES.get(FUNCTIONS[name]) is Linkage.ENTRY for name in function.callees if name in FUNCTIONS
    )


def _unit_of(entry: Function) -> str:
    """The entries of a module are compiled together, apart from those that optimized callers do not call."""
    return entry.__module__ + " inline" * (LINKAGES[entry] is Linkage.INLINE)


@cache
def _library(unit: str, effort: Effort) -> Mapping[str, int]:
    """With any effort it is optimized where that costs nothing."""
    entries = [each for each in LINKAGES if _unit_of(each) == unit]
    needed = Effort.HOT if Linkage.HOT in map(LINKAGES.get, entries) else Effort.ALL
    optimized, names = effort >= needed or has_optimized(entries[0]), [*map(symbol, entries)]
    level = Level.LIGHT if optimized else Level.NONE
    return _load(unit, lambda: [*map(compile_function, entries)], names, level, effort)


def _load(
    key: str, functions: Callable[[], list[Definition]], names: list[str], level: Level, effort: Effort
) -> Mapping[str, int]:
    """An entry of the cache is a hash of the rest, a line with the symbols that it imports, and the code."""
    optimized = level is not Level.NONE
    entry, path = b"", _path(key, optimized)
    with suppress(OSError):
        entry = path.read_bytes()
    if entry[:_SEAL_BYTES] != hashlib.sha256(entry[_SEAL_BYTES:]).digest():
        with collector_paused():
            text, imports = module_text(functions(), optimized)
        entry = json.dumps(imports).encode() + b"\n" + _engine().compile_text(text, level)
        entry = hashlib.sha256(entry).digest() + entry
        with suppress(OSError, UsageError):  # a cache that cannot be written only costs time
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, entry)
    line, _, code = entry[_SEAL_BYTES:].partition(b"\n")
    entries = {symbol(each): each for each in LINKAGES}
    addresses = {name: address_of(entries[name], effort) for name in json.loads(line)}
    loaded: Mapping[str, int] = _engine().load(code, names, addresses)
    return loaded


def _path(text: str, optimized: bool) -> Path:
    key = hashlib.sha256(f"{_fingerprint()} {optimized}\n{text}".encode()).hexdigest()
    return paths.cache_folder() / "simulator-1" / key


@cache
def _fingerprint() -> str:
    """Of the processor, LLVM, this compiler and the library."""
    folders = {Path(__file__).parent, *(Path(each.__code__.co_filename).parent for each in LINKAGES)}
    sources = b"".join(
        file.read_bytes() for folder in sorted(folders) for file in sorted(folder.glob("*.py"))
    )
    return f"{_engine().host()} {hashlib.sha256(sources).hexdigest()}"


def _engine() -> Any:
    """Most commands simulate nothing, and should not wait for LLVM to load."""
    from vkrun.backends.sim.jit import engine

    return engine
