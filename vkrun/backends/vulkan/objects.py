"""The lifetime of a device's Vulkan objects."""

import weakref
from collections import Counter, deque
from itertools import count

from vkrun.backends.vulkan.loader import Handle, driver_call, ffi, lib, vk


class Objects:
    """Creates objects, and destroys each once its Python owner is gone and the queue is done with it."""

    def __init__(self, device: Handle) -> None:
        self.device = device
        self._numbers = count()
        self._live: dict[int, tuple[str, Handle]] = {}
        self.orphans: deque[int] = deque()  # the garbage collector appends, from any thread

    def create(self, kind: str, create_info: Handle, owner: object = None) -> Handle:
        """Call vkCreate<kind>. With no owner, the object lasts as long as the device."""
        with driver_call(f"create a {kind}"):
            handle = getattr(vk, f"vkCreate{kind}")(self.device, create_info, None)
        return self.adopt(kind, handle, owner)

    def adopt(self, kind: str, handle: Handle, owner: object = None) -> Handle:
        number = next(self._numbers)
        self._live[number] = (kind, handle)
        if owner is not None:
            weakref.finalize(owner, self.orphans.append, number).atexit = False
        return handle

    def destroy_orphans(self) -> None:
        """The queue must be idle."""
        while self.orphans:
            self._destroy(*self._live.pop(self.orphans.popleft()))

    def destroy_all(self) -> None:
        while self._live:
            self._destroy(*self._live.popitem()[1])

    def census(self) -> Counter[str]:
        return Counter(kind for kind, _ in list(self._live.values()))

    def _destroy(self, kind: str, handle: Handle) -> None:
        destroy = lib.vkFreeMemory if kind == "Memory" else getattr(lib, f"vkDestroy{kind}")
        destroy(self.device, handle, ffi.NULL)
