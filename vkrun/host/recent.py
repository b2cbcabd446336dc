"""A small cache."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Keeps the things that were last asked for. Each step is whole, so threads may share it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: dict[object, T] = {}

    def get(self, key: object, make: Callable[[], T]) -> T:
        found = self._kept[key] = self._kept.pop(key, None) or make()
        for stale in list(self._kept)[: -self._most]:
            self._kept.pop(stale, None)
        return found
