"""A physical device: what it is, and what it can do."""

from collections.abc import Callable, Iterable
from functools import cached_property

from vkrun.core.device_info import DeviceInfo
from vkrun.core.plan import Limits
from vkrun.gpu.loader import Handle, ffi, lib, text, vk

_KINDS = ("other", "integrated", "discrete", "virtual", "cpu")  # in VkPhysicalDeviceType's order

# What a compute shader may need, each with its structure of feature flags, if it has one.
_EXTENSIONS = {
    "VK_KHR_cooperative_matrix": "CooperativeMatrixFeaturesKHR",
    "VK_KHR_shader_clock": "ShaderClockFeaturesKHR",
    "VK_KHR_shader_non_semantic_info": None,
    "VK_KHR_shader_subgroup_uniform_control_flow": "ShaderSubgroupUniformControlFlowFeaturesKHR",
    "VK_KHR_workgroup_memory_explicit_layout": "WorkgroupMemoryExplicitLayoutFeaturesKHR",
    "VK_EXT_shader_atomic_float": "ShaderAtomicFloatFeaturesEXT",
    "VK_EXT_shader_atomic_float2": "ShaderAtomicFloat2FeaturesEXT",
    "VK_EXT_shader_subgroup_ballot": None,
    "VK_EXT_shader_subgroup_vote": None,
    "VK_NV_cooperative_matrix": "CooperativeMatrixFeaturesNV",
    "VK_NV_shader_sm_builtins": "ShaderSMBuiltinsFeaturesNV",
    "VK_NV_shader_subgroup_partitioned": None,
}
# These cost speed, and no shader asks for them.
_COSTLY = ("robust", "Robust", "CaptureReplay", "MultiDevice", "protectedMemory")
_SUBGROUP_OPERATIONS = "BASIC VOTE ARITHMETIC BALLOT SHUFFLE SHUFFLE_RELATIVE CLUSTERED QUAD".split()  # noqa: SIM905
_ALLOCATION_HEADROOM = 2 << 20  # for guard bands, and the rounding of the pool
_ASSUMED_CORES = 32  # where the driver does not tell
_LLVMPIPE_LOOP_PASSES = 65535  # older releases end loops silently after these


def _flags(structure: Handle) -> Iterable[str]:
    """The names of the fields that are true."""
    fields = ffi.typeof(structure).fields
    return (
        name for name, field in fields if field.type.kind == "primitive" and getattr(structure, name) == 1
    )


class Adapter:
    def __init__(self, instance: Handle, handle: Handle, index: int) -> None:
        self._instance = instance
        self.handle = handle
        self._root = self._query(lib.vkGetPhysicalDeviceProperties2, ["Properties2"])[0]
        self._core = core = self._root.properties
        self.version = (core.apiVersion >> 22 & 127, core.apiVersion >> 12 & 1023)
        driver = self._properties("DriverProperties")
        self.info = DeviceInfo(
            index,
            text(core.deviceName),
            _KINDS[core.deviceType],
            text(driver.driverName),
            text(driver.driverInfo) or str(core.driverVersion),
            "{}.{}.{}".format(*self.version, core.apiVersion & 4095),
        )
        self.cache_id = bytes(core.pipelineCacheUUID).hex() + self.info.driver_version + self.info.name
        self.nanoseconds_per_tick: float = core.limits.timestampPeriod

    def _query(self, function: Callable[..., None], names: Iterable[str]) -> list[Handle]:
        """Fill a chain of structures."""
        chain = [getattr(vk, f"VkPhysicalDevice{name}")() for name in names]
        for position, structure in enumerate(chain[1:]):
            chain[position].pNext = ffi.addressof(structure)
        function(self.handle, ffi.addressof(chain[0]))
        return chain

    def _properties(self, name: str) -> Handle:
        return self._query(lib.vkGetPhysicalDeviceProperties2, ["Properties2", name])[1]

    @cached_property
    def _offered(self) -> set[str]:
        return {entry.extensionName for entry in vk.vkEnumerateDeviceExtensionProperties(self.handle, None)}

    @property
    def extensions(self) -> list[str]:
        return [name for name in _EXTENSIONS if name in self._offered]

    def features(self, robust: bool = False) -> list[Handle]:
        """The chain that turns on every feature the device has."""
        names = ["Features2", "Vulkan11Features", "Vulkan12Features"]
        names += ["Vulkan13Features"] if self.version >= (1, 3) else []
        names += filter(None, (_EXTENSIONS[name] for name in self.extensions))
        chain = self._query(lib.vkGetPhysicalDeviceFeatures2, names)
        for structure in (chain[0].features, *chain[1:]):
            for name in list(_flags(structure)):
                if any(word in name for word in _COSTLY):
                    setattr(structure, name, robust and name == "robustBufferAccess")
        return chain

    def compute_family(self) -> tuple[int, int]:
        """The queue family to use, and the valid bits of its timestamps."""
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(self.handle)
        index = next(i for i, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
        return index, families[index].timestampValidBits

    def memory_types(self) -> list[int]:
        """The property flags of each."""
        memory = vk.vkGetPhysicalDeviceMemoryProperties(self.handle)
        return [memory.memoryTypes[index].propertyFlags for index in range(memory.memoryTypeCount)]

    def limits(self) -> Limits:
        core, subgroup = self._core.limits, self._properties("SubgroupProperties")
        largest_allocation = self._properties("Maintenance3Properties").maxMemoryAllocationSize
        features = self._feature_names(subgroup.supportedOperations)
        return Limits(
            features=features,
            groups=tuple(core.maxComputeWorkGroupCount),
            local_size=tuple(core.maxComputeWorkGroupSize),
            invocations=core.maxComputeWorkGroupInvocations,
            shared_bytes=core.maxComputeSharedMemorySize,
            push_bytes=core.maxPushConstantsSize,
            descriptor_sets=core.maxBoundDescriptorSets,
            storage_buffers=core.maxPerStageDescriptorStorageBuffers,
            storage_range=core.maxStorageBufferRange,
            uniform_buffers=core.maxPerStageDescriptorUniformBuffers,
            uniform_range=core.maxUniformBufferRange,
            # Vulkan lets a shader compute the offset from an address in 32 bits.
            allocation_bytes=min(largest_allocation, 2**32) - _ALLOCATION_HEADROOM,
            subgroup_size=subgroup.subgroupSize,
            subgroup_sizes=self._subgroup_sizes(),
            fragment=self._fragment()
            if {"VK_KHR_cooperative_matrix", "cooperativeMatrix"} <= features
            else None,
            cores=self._cores(),
            cpu=self.info.kind == "cpu",
            loop_passes=_LLVMPIPE_LOOP_PASSES if self.info.driver == "llvmpipe" else None,
        )

    def _feature_names(self, subgroup_operations: int) -> frozenset[str]:
        chain = self.features()
        names = set(self.extensions)
        for structure in (chain[0].features, *chain[1:], self._properties("FloatControlsProperties")):
            names.update(_flags(structure))
        names.update(f"VK_VERSION_1_{minor}" for minor in range(min(self.version[1], 3) + 1))
        bits = (f"VK_SUBGROUP_FEATURE_{operation}_BIT" for operation in _SUBGROUP_OPERATIONS)
        return frozenset(names.union(bit for bit in bits if getattr(vk, bit) & subgroup_operations))

    def _subgroup_sizes(self) -> tuple[int, ...]:
        if self.version < (1, 3):
            return ()
        control = self._properties("SubgroupSizeControlProperties")
        if not control.requiredSubgroupSizeStages & vk.VK_SHADER_STAGE_COMPUTE_BIT:
            return ()
        return tuple(2**n for n in range(8) if control.minSubgroupSize <= 2**n <= control.maxSubgroupSize)

    def _fragment(self) -> int | None:
        name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
        query = ffi.cast(f"PFN_{name}", lib.vkGetInstanceProcAddr(self._instance, name.encode()))
        count = ffi.new("uint32_t*")
        query(self.handle, count, ffi.NULL)
        blank = {"sType": vk.VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR}
        shapes = ffi.new("VkCooperativeMatrixPropertiesKHR[]", [blank] * count[0])
        query(self.handle, count, shapes)
        half, single = vk.VK_COMPONENT_TYPE_FLOAT16_KHR, vk.VK_COMPONENT_TYPE_FLOAT32_KHR
        sides = [
            shape.MSize
            for shape in shapes
            if shape.MSize == shape.NSize == shape.KSize in (8, 16)
            and (shape.AType, shape.BType, shape.CType, shape.ResultType) == (half, half, single, single)
            and shape.scope == vk.VK_SCOPE_SUBGROUP_KHR
        ]
        return max(sides, default=None)

    def _cores(self) -> int:
        if "VK_NV_shader_sm_builtins" in self._offered:
            return int(self._properties("ShaderSMBuiltinsPropertiesNV").shaderSMCount)
        if "VK_AMD_shader_core_properties" in self._offered:
            amd = self._properties("ShaderCorePropertiesAMD")
            return int(
                amd.shaderEngineCount * amd.shaderArraysPerEngineCount * amd.computeUnitsPerShaderArray
            )
        return 1 if self.info.kind == "cpu" else _ASSUMED_CORES
