"""Loading a function together with the entries of compiled Python that it calls."""

from collections.abc import Mapping
from types import ModuleType

from vkrun.backends.sim.jit.builder import Builder
from vkrun.backends.sim.jit.primitives import LINKAGES, Function
from vkrun.backends.sim.jit.subset import FUNCTIONS, compile_function, module_text, symbol

_libraries: dict[tuple[str, bool], Mapping[str, int]] = {}  # by module, and whether it is optimized


def link(functions: list[Builder], optimized: bool) -> Mapping[str, int]:
    """Their addresses, which hold for as long as the result is kept."""
    text, entries = module_text(functions, optimized)
    imports = {name: address_of(FUNCTIONS[name], optimized) for name in entries}
    return _engine().load(text, optimized, [each.name for each in functions], imports)  # type: ignore[no-any-return]


def is_cached(functions: list[Builder]) -> bool:
    """Whether their optimized code lies on the disk."""
    return bool(_engine().is_cached(module_text(functions, True)[0], True))


def address_of(entry: Function, optimized: bool) -> int:
    """Even if the caller is not optimized, it gets optimized code where that costs nothing."""
    key = entry.__module__, optimized or has_optimized(entry.__module__)
    if key not in _libraries:
        _libraries[key] = link(_entries(key[0]), key[1])
    return _libraries[key][symbol(entry)]


def has_optimized(module: str) -> bool:
    return (module, True) in _libraries or ((module, False) not in _libraries and is_cached(_entries(module)))


def _entries(module: str) -> list[Builder]:
    return [compile_function(each) for each in LINKAGES if each.__module__ == module]


def _engine() -> ModuleType:
    """Most commands simulate nothing, and should not wait for LLVM to load."""
    from vkrun.backends.sim.jit import engine

    return engine
