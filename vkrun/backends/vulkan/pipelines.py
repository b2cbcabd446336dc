"""Pipelines, created side by side and cached by module and constants."""

import hashlib
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, count
from queue import SimpleQueue

from vkrun.backends.vulkan.loader import Handle, check, driver_call, ffi, lib, vk
from vkrun.backends.vulkan.objects import Objects
from vkrun.backends.vulkan.validation import Validation
from vkrun.host.background import Background
from vkrun.host.disk_cache import DiskCache
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Binding, Dispatch

_KEPT = 512  # more than a large network has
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


@dataclass(frozen=True)
class _Settings:
    """What all pipelines of a device share."""

    objects: Objects
    disk: DiskCache | None
    validation: Validation | None
    can_require_subgroup_size: bool  # a device with one size may have no way to ask for it
    flags: int


class Pipeline:
    def __init__(self, settings: _Settings, dispatch: Dispatch, key: str) -> None:
        objects, disk, validation = settings.objects, settings.disk, settings.validation
        self._objects, self._settings = objects, settings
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
        counts = Counter((binding.binding, descriptor_type(binding)) for binding in bindings)
        entries = [vk.VkDescriptorSetLayoutBinding(*place, count, COMPUTE) for place, count in counts.items()]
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
            pNext=subgroups if dispatch.subgroup_size and self._settings.can_require_subgroup_size else None,
            flags=lib.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT if whole_subgroups else 0,
            stage=COMPUTE,
            module=module,
            pName=dispatch.module.entry,
            pSpecializationInfo=constants,
        )
        request = vk.VkComputePipelineCreateInfo(flags=self._settings.flags, stage=stage, layout=self.layout)
        return vk.vkCreateComputePipelines(self._objects.device, cache, 1, [request], None)[0]

    def _contents(self, cache: Handle) -> bytes:
        size = ffi.new("size_t*")
        check(lib.vkGetPipelineCacheData(self._objects.device, cache, size, ffi.NULL), "save a pipeline")
        data = ffi.new("char[]", size[0])
        check(lib.vkGetPipelineCacheData(self._objects.device, cache, size, data), "save a pipeline")
        return bytes(ffi.buffer(data, size[0]))


class Pipelines:
    def __init__(
        self,
        objects: Objects,
        disk: DiskCache | None,
        validation: Validation | None,
        *,
        can_require_subgroup_size: bool = True,
        flags: int = 0,
    ) -> None:
        self._settings = _Settings(objects, disk, validation, can_require_subgroup_size, flags)
        self._recent: OrderedDict[str, Pipeline] = OrderedDict()
        self._lock = threading.Lock()
        self._compilers = Background()
        self.keys: set[str] = set()  # of all that were ever created

    @property
    def created(self) -> int:
        return len(self.keys)

    def build(
        self, dispatches: Sequence[Dispatch], advance: Callable[[int, int], None] = lambda done, total: None
    ) -> list[Pipeline]:
        """Their pipelines. Those that are not at hand are created on all cores, which `advance` follows."""
        keys = list(map(pipeline_key, dispatches))
        found = {key: pipeline for key in keys if (pipeline := self._find(key))}
        missing = {key: each for key, each in zip(keys, dispatches, strict=True) if key not in found}
        done = count(1)

        def create(dispatch: Dispatch) -> Pipeline:
            pipeline = self._create(dispatch)
            advance(next(done), len(missing))
            return pipeline

        if missing:
            works = [partial(create, dispatch) for dispatch in missing.values()]
            found.update(zip(missing, self._compilers.run(works), strict=True))
        return [found[key] for key in keys]

    def start(self, dispatches: Sequence[Dispatch]) -> SimpleQueue[list[Pipeline] | BaseException]:
        """The same in the background. The queue gets the pipelines, or the error."""
        return self._compilers.start([partial(self._create, dispatch) for dispatch in dispatches])

    def _find(self, key: str) -> Pipeline | None:
        with self._lock:
            if pipeline := self._recent.get(key):
                self._recent.move_to_end(key)
            return pipeline

    def _create(self, dispatch: Dispatch) -> Pipeline:
        key = pipeline_key(dispatch)
        pipeline = self._find(key) or Pipeline(self._settings, dispatch, key)
        with self._lock:
            self.keys.add(key)
            self._recent[key] = pipeline
            if len(self._recent) > _KEPT:
                self._recent.popitem(last=False)
        return pipeline

    def close(self) -> None:
        self._compilers.close()
