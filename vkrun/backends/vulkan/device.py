"""An open device."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Self

from vkrun.backends.vulkan.adapter import Adapter
from vkrun.backends.vulkan.drivers import check_usable
from vkrun.backends.vulkan.instance import Instance
from vkrun.backends.vulkan.loader import Handle, driver_call, ffi, lib, vk
from vkrun.backends.vulkan.memory import Buffer, Pool
from vkrun.backends.vulkan.objects import Objects
from vkrun.backends.vulkan.pipelines import Pipelines
from vkrun.backends.vulkan.queue import Queue
from vkrun.backends.vulkan.validation import Validation
from vkrun.host import paths
from vkrun.host.disk_cache import DiskCache
from vkrun.ir.device_info import choose_device
from vkrun.ir.errors import DeviceError, NoDeviceError, UnsupportedError
from vkrun.ir.plan import Array

_MOST_ORPHANS = 256


class Gpu:
    """For one thread at a time."""

    def __init__(
        self, choice: str | int | None, *, validate: bool, robust: bool, cached: bool, printf: bool = False
    ) -> None:
        with ExitStack() as opened:
            self.validation = None
            if validate or printf:
                self.validation = replace(_validation_for(choice), accesses=validate, printf=printf)
            instance = opened.enter_context(Instance(self.validation))
            adapters = instance.adapters()
            self.info = choose_device([adapter.info for adapter in adapters], choice)
            check_usable(self.info)
            self.adapter = adapter = adapters[self.info.index]
            self.limits = adapter.limits()
            self.validation_errors = instance.validation_errors
            self.nanoseconds_per_tick = adapter.nanoseconds_per_tick
            family, self.timestamp_bits = adapter.compute_family()

            # Under robust access a stray access is lawful, and the validation layer lets it be.
            device = _create_device(adapter, family, robust and not validate)
            opened.callback(lib.vkDestroyDevice, device, ffi.NULL)
            self.objects = Objects(device)
            opened.callback(self.objects.destroy_all)
            disk = DiskCache(paths.cache_folder() / "pipelines", f"{adapter.cache_id} {robust}")
            self.pipelines = Pipelines(
                self.objects,
                disk if cached and not self.validation else None,
                self.validation,
                can_require_subgroup_size=adapter.can_require_subgroup_size,
            )
            opened.callback(self.pipelines.close)
            addressable = "bufferDeviceAddress" in self.limits.features
            self.pool = Pool(self.objects, adapter.memory_types(), addressable, lambda: self.queue.wait())
            self.queue: Queue = Queue(self.pool, family, polls=not self.limits.cpu)
            self._opened = opened.pop_all()
        self.closed = False

    def allocate(self, size: int) -> Buffer:
        if len(self.objects.orphans) > _MOST_ORPHANS:
            self.queue.wait()
        try:
            return self.pool.allocate(size)
        except DeviceError:
            self.pool.trim(keep=0)
            self.queue.wait()
            return self.pool.allocate(size)

    def check_room(self, size: int, subject: str) -> None:
        if size > (most := self.adapter.memory_bytes()):
            raise UnsupportedError(f"{subject} take {size:,} bytes, but {self.info.name} has only {most:,}")

    def upload(self, array: Array) -> Buffer:
        buffer = self.allocate(array.nbytes)
        self.queue.upload(buffer, array)
        return buffer

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        with suppress(DeviceError):
            self.queue.wait()
        if not self.queue.lost:  # a shader may still spin on a lost device, and releasing it would hang
            self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _validation_for(choice: str | int | None) -> Validation:
    """The layer takes its settings with the instance, so an instance without it finds the device first."""
    with Instance() as instance:
        adapters = instance.adapters()
        return Validation.suited_to(adapters[choose_device([each.info for each in adapters], choice).index])


def _create_device(adapter: Adapter, family: int, robust: bool) -> Handle:
    features = adapter.features.request(robust)
    queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, queueCount=1, pQueuePriorities=[1.0])
    request = vk.VkDeviceCreateInfo(
        pNext=features.head, pQueueCreateInfos=[queue], ppEnabledExtensionNames=adapter.features.extensions
    )
    try:
        with driver_call(f"open {adapter.info.name}"):
            return vk.vkCreateDevice(adapter.handle, request, None)
    except DeviceError as error:
        raise NoDeviceError(str(error)) from None
