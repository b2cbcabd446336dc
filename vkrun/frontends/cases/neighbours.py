"""What a hook imports from beside it. Two folders may each have a common.py, and must each get their own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType


@dataclass
class _Imports:
    path: list[str]  # the folder, and what its hooks have added to sys.path
    modules: dict[str, ModuleType] = field(default_factory=dict)


@cache
def _imports_of(folder: Path) -> _Imports:
    return _Imports([str(folder)])


def neighbours(folder: Path) -> list[ModuleType]:
    """What the folder's hooks have imported from it so far."""
    return list(_imports_of(folder).modules.values())


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Inside, the folder comes first on the path, as for a script. Installed packages stay shared."""
    own, outer_path = _imports_of(folder), sys.path[:]
    hidden = {name: sys.modules.pop(name) for name in own.modules if name in sys.modules}
    outer_modules = list(sys.modules)
    sys.modules.update(own.modules)
    sys.path[:0] = own.path
    try:
        yield
    finally:
        own.path = list(dict.fromkeys([*own.path, *(entry for entry in sys.path if entry not in outer_path)]))
        added = _modules_since(outer_modules)
        places = {Path(entry).resolve() for entry in ["", *own.path]} if added else set()
        local = {name for name in added if "." not in name and not places.isdisjoint(_homes(name))}
        own.modules = {name: sys.modules.pop(name) for name in added if name.partition(".")[0] in local}
        sys.modules.update(hidden)
        sys.path[:] = outer_path


def _modules_since(before: list[str]) -> set[str]:
    """New ones come last. With PyTorch's thousands, a difference of sets takes longer than most hooks."""
    now = list(sys.modules)
    return set(now[len(before) :]) if now[: len(before)] == before else set(now) - set(before)


def _homes(name: str) -> set[Path]:
    """The entries of the path in which a top-level module or package was found."""
    spec = getattr(sys.modules[name], "__spec__", None)
    if spec is None:
        return set()
    locations = spec.submodule_search_locations or [spec.origin] * spec.has_location
    return {Path(location).parent.resolve() for location in locations}
