"""Pipelines, created side by side and cached by module and constants."""

import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from concurrent import futures
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from itertools import accumulate

from vkrun.core.errors import ShaderError
from vkrun.core.plan import Binding, Dispatch
from vkrun.gpu.disk_cache import DiskCache
from vkrun.gpu.loader import Handle, check, driver_call, ffi, lib, vk
from vkrun.gpu.objects import Objects
from vkrun.gpu.validation import Validation

_KEPT = 256
COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT


def descriptor_type(binding: Binding) -> int:
    return int(getattr(vk, f"VK_DESCRIPTOR_TYPE_{binding.kind.name}"))


def pipeline_key(dispatch: Dispatch) -> str:
    interface = [(binding.set, binding.binding, binding.kind.value) for binding in dispatch.bindings]
    parts = (
        dispatch.module.digest,
        dispatch.constants,
        interface,
        len(dispatch.push),
        dispatch.subgroup_size,
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


class Pipeline:
    def __init__(
        self,
        objects: Objects,
        dispatch: Dispatch,
        key: str,
        disk: DiskCache | None,
        validation: Validation | None,
    ) -> None:
        self._objects = objects
        sets = max((binding.set + 1 for binding in dispatch.bindings), default=0)
        self.set_layouts = [self._set_layout(b for b in dispatch.bindings if b.set == n) for n in range(sets)]
        push = [vk.VkPushConstantRange(COMPUTE, 0, len(dispatch.push))] if dispatch.push else []
        layout = vk.VkPipelineLayoutCreateInfo(pSetLayouts=self.set_layouts, pPushConstantRanges=push)
        self.layout = objects.create("PipelineLayout", layout, self)

        device, code = objects.device, dispatch.module.code
        saved = disk.load(key) if disk else None
        seed = vk.VkPipelineCacheCreateInfo(
            initialDataSize=len(saved or b""), pInitialData=ffi.from_buffer(saved) if saved else None
        )
        with ExitStack() as scope, driver_call(f"build a pipeline of {dispatch.module.name}"):
            cache = vk.vkCreatePipelineCache(device, seed, None)
            scope.callback(lib.vkDestroyPipelineCache, device, cache, ffi.NULL)
            checked = validation.module_request(dispatch.module) if validation else None
            request = vk.VkShaderModuleCreateInfo(pNext=checked, codeSize=len(code), pCode=code)
            try:
                module = vk.vkCreateShaderModule(device, request, None)
                scope.callback(lib.vkDestroyShaderModule, device, module, ffi.NULL)
                self.handle = objects.adopt("Pipeline", self._compile(dispatch, module, cache), self)
            except (vk.VkErrorUnknown, vk.VkErrorInitializationFailed, vk.VkErrorInvalidShaderNv) as error:
                raise ShaderError(
                    f"the driver refused {dispatch.module.name}: {type(error).__name__}"
                ) from None
            if disk and saved is None:
                disk.store(key, self._contents(cache))

    def _set_layout(self, bindings: Iterable[Binding]) -> Handle:
        entries = [
            vk.VkDescriptorSetLayoutBinding(b.binding, descriptor_type(b), 1, COMPUTE) for b in bindings
        ]
        layout = vk.VkDescriptorSetLayoutCreateInfo(pBindings=entries)
        return self._objects.create("DescriptorSetLayout", layout, self)

    def _compile(self, dispatch: Dispatch, module: Handle, cache: Handle) -> Handle:
        offsets = accumulate((len(value) for _, value in dispatch.constants), initial=0)
        entries = [
            vk.VkSpecializationMapEntry(number, offset, len(value))
            for (number, value), offset in zip(dispatch.constants, offsets, strict=False)
        ]
        values = ffi.from_buffer(b"".join(value for _, value in dispatch.constants))
        constants = vk.VkSpecializationInfo(pMapEntries=entries, dataSize=len(values), pData=values)
        subgroups = vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(
            requiredSubgroupSize=dispatch.subgroup_size
        )
        whole_subgroups = dispatch.subgroup_size and dispatch.local_size[0] % dispatch.subgroup_size == 0
        stage = vk.VkPipelineShaderStageCreateInfo(
            pNext=subgroups if dispatch.subgroup_size else None,
            flags=lib.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT if whole_subgroups else 0,
            stage=COMPUTE,
            module=module,
            pName=dispatch.module.entry,
            pSpecializationInfo=constants,
        )
        request = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
        return vk.vkCreateComputePipelines(self._objects.device, cache, 1, [request], None)[0]

    def _contents(self, cache: Handle) -> bytes:
        size = ffi.new("size_t*")
        check(lib.vkGetPipelineCacheData(self._objects.device, cache, size, ffi.NULL), "save a pipeline")
        data = ffi.new("char[]", size[0])
        check(lib.vkGetPipelineCacheData(self._objects.device, cache, size, data), "save a pipeline")
        return bytes(ffi.buffer(data, size[0]))


class _Compilers:
    """Threads that create pipelines.

    Python starts no pool's work once the main thread has ended. A thread that outlives it does its own.
    """

    def __init__(self) -> None:
        self._pool: futures.Executor | None = None

    def submit(self, create: Callable[[], Pipeline]) -> Future[Pipeline]:
        with suppress(RuntimeError):
            self._pool = self._pool or futures.ThreadPoolExecutor(os.cpu_count(), "vkrun-pipeline")
            return self._pool.submit(create)
        future: Future[Pipeline] = Future()
        future.set_result(create())
        return future

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


class Pipelines:
    def __init__(self, objects: Objects, disk: DiskCache | None, validation: Validation | None) -> None:
        self._objects = objects
        self._disk = disk
        self._validation = validation
        self._recent: OrderedDict[str, Future[Pipeline]] = OrderedDict()
        self._lock = threading.Lock()
        self._compilers = _Compilers()
        self.keys: set[str] = set()  # of all that were ever created

    @property
    def created(self) -> int:
        return len(self.keys)

    def start(self, dispatches: Iterable[Dispatch]) -> list[Future[Pipeline]]:
        """Have their pipelines created in the background."""
        return [self._start(dispatch) for dispatch in dispatches]

    def _start(self, dispatch: Dispatch) -> Future[Pipeline]:
        key = pipeline_key(dispatch)
        with self._lock:
            future = self._recent.get(key)
            if future is None or (future.done() and future.exception()):
                future = self._compilers.submit(
                    partial(Pipeline, self._objects, dispatch, key, self._disk, self._validation)
                )
                self.keys.add(key)
            self._recent[key] = future
            self._recent.move_to_end(key)
            if len(self._recent) > _KEPT:
                self._recent.popitem(last=False)
            return future

    def close(self) -> None:
        self._compilers.close()
