"""Loading a function together with the entries of compiled Python that it calls.

Machine code is kept on disk, by the text of the function and the source of all that is compiled into it.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from vkrun.backends.sim.jit.builder import Builder
from vkrun.backends.sim.jit.primitives import LINKAGES, Function
from vkrun.backends.sim.jit.subset import compile_function, module_text, symbol
from vkrun.host import paths
from vkrun.host.files import write_atomically
from vkrun.ir.errors import UsageError

_SEAL_BYTES = 32
_libraries: dict[tuple[str, bool], Mapping[str, int]] = {}  # by module, and whether it is optimized


def link(function: Builder, optimized: bool) -> Mapping[str, int]:
    """Its address by its name, which holds for as long as the result is kept."""
    return _load(_path(function.text(), optimized), lambda: [function], [function.name], optimized)


def is_cached(function: Builder) -> bool:
    """Whether its optimized code lies on the disk."""
    return _path(function.text(), True).is_file()


def address_of(entry: Function, optimized: bool) -> int:
    """Even a caller that is not optimized gets optimized code, where that costs nothing."""
    module = entry.__module__
    optimized = optimized or has_optimized(module)
    if (module, optimized) not in _libraries:
        entries = [each for each in LINKAGES if each.__module__ == module]
        path, names = _path(module, optimized), [*map(symbol, entries)]
        _libraries[module, optimized] = _load(
            path, lambda: [*map(compile_function, entries)], names, optimized
        )
    return _libraries[module, optimized][symbol(entry)]


def has_optimized(module: str) -> bool:
    return (module, True) in _libraries or (
        (module, False) not in _libraries and _path(module, True).is_file()
    )


def _load(
    path: Path, functions: Callable[[], list[Builder]], names: list[str], optimized: bool
) -> Mapping[str, int]:
    """An entry of the cache is a hash of the rest, a line with the symbols that it imports, and the code."""
    entry = b""
    with suppress(OSError):
        entry = path.read_bytes()
    if entry[:_SEAL_BYTES] != hashlib.sha256(entry[_SEAL_BYTES:]).digest():
        text, imports = module_text(functions(), optimized)
        entry = json.dumps(imports).encode() + b"\n" + _engine().compile_text(text, optimized)
        entry = hashlib.sha256(entry).digest() + entry
        with suppress(OSError, UsageError):  # a cache that cannot be written only costs time
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, entry)
    line, _, code = entry[_SEAL_BYTES:].partition(b"\n")
    entries = {symbol(each): each for each in LINKAGES}
    addresses = {name: address_of(entries[name], optimized) for name in json.loads(line)}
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
