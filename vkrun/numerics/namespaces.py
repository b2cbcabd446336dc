"""Stand-ins, during one call, for what a reference's module has imported, such as `np` or `np.zeros`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

StandIn = Callable[[Any], Any]  # gives the thing itself if it has none


class Module:
    def __init__(self, module: ModuleType, stand_in: StandIn) -> None:
        self.__module, self.__stand_in = module, stand_in

    def __getattr__(self, name: str) -> Any:
        return self.__stand_in(getattr(self.__module, name))


@contextmanager
def replacing(namespaces: Iterable[dict[str, Any]], stand_in: StandIn) -> Iterator[None]:
    """`namespaces` are the globals of modules."""
    replaced = [
        (namespace, name, thing)
        for namespace in namespaces
        for name, thing in namespace.items()
        if stand_in(thing) is not thing
    ]
    for namespace, name, thing in replaced:
        namespace[name] = stand_in(thing)
    try:
        yield
    finally:
        for namespace, name, thing in replaced:
            namespace[name] = thing
