"""A physical device: what it is, and what it can do."""

from functools import cached_property

from vkrun.backends.vulkan import drivers
from vkrun.backends.vulkan.features import Features
from vkrun.backends.vulkan.loader import Handle, ffi, lib, text, vk
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import NoDeviceError
from vkrun.ir.plan import Limits, MatrixShape

_KINDS = ("other", "integrated", "discrete", "virtual", "cpu")  # in VkPhysicalDeviceType's order
_SUBGROUP_OPERATIONS = "BASIC VOTE ARITHMETIC BALLOT SHUFFLE SHUFFLE_RELATIVE CLUSTERED QUAD".split()  # noqa: SIM905
# From Vulkan 1.3, each format says for itself whether it allows these.
_BY_FORMAT = ("shaderStorageImageReadWithoutFormat", "shaderStorageImageWriteWithoutFormat")
_COMPONENT_TYPES = {
    vk.VK_COMPONENT_TYPE_FLOAT16_KHR: "float16",
    vk.VK_COMPONENT_TYPE_FLOAT32_KHR: "float32",
    vk.VK_COMPONENT_TYPE_SINT8_KHR: "int8",
    vk.VK_COMPONENT_TYPE_SINT32_KHR: "int32",
    vk.VK_COMPONENT_TYPE_UINT8_KHR: "uint8",
    vk.VK_COMPONENT_TYPE_UINT32_KHR: "uint32",
    1000141000: "bfloat16",
}
_ALLOCATION_HEADROOM = 2 << 20  # for guard bands, and the rounding of the pool
_ASSUMED_CORES = 32  # where the driver does not tell


class Adapter:
    def __init__(self, instance: Handle, handle: Handle, index: int) -> None:
        self._instance = instance
        self.handle = handle
        self._root = vk.VkPhysicalDeviceProperties2()
        lib.vkGetPhysicalDeviceProperties2(handle, ffi.addressof(self._root))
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

    @cached_property
    def features(self) -> Features:
        return Features(self.handle, self.version, self._offered)

    def compute_family(self) -> tuple[int, int]:
        """The queue family to use, and the valid bits of its timestamps."""
        for index, family in enumerate(vk.vkGetPhysicalDeviceQueueFamilyProperties(self.handle)):
            if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT:
                return index, family.timestampValidBits
        raise NoDeviceError(f"{self.info.name} has no queue for compute shaders")

    def memory_types(self) -> list[int]:
        """The property flags of each."""
        memory = vk.vkGetPhysicalDeviceMemoryProperties(self.handle)
        return [memory.memoryTypes[index].propertyFlags for index in range(memory.memoryTypeCount)]

    def memory_bytes(self) -> int:
        """Of the largest heap that is the device's own."""
        memory = vk.vkGetPhysicalDeviceMemoryProperties(self.handle)
        heaps = [memory.memoryHeaps[index] for index in range(memory.memoryHeapCount)]
        return max(int(heap.size) for heap in heaps if heap.flags & vk.VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)

    @property
    def can_require_subgroup_size(self) -> bool:
        stages = self._properties("SubgroupSizeControlProperties").requiredSubgroupSizeStages
        return bool(stages & vk.VK_SHADER_STAGE_COMPUTE_BIT)

    def limits(self) -> Limits:
        core, subgroup = self._core.limits, self._properties("SubgroupProperties")
        largest_allocation = self._properties("Maintenance3Properties").maxMemoryAllocationSize
        shapes, control = self._matrix_shapes(), self._properties("SubgroupSizeControlProperties")
        return Limits(
            features=self._feature_names(subgroup.supportedOperations),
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
            storage_images=core.maxPerStageDescriptorStorageImages,
            sampled_images=core.maxPerStageDescriptorSampledImages,
            samplers=core.maxPerStageDescriptorSamplers,
            image_sides=(core.maxImageDimension1D, core.maxImageDimension2D, core.maxImageDimension3D),
            image_layers=core.maxImageArrayLayers,
            buffer_texels=core.maxTexelBufferElements,
            storage_alignment=core.minStorageBufferOffsetAlignment,
            uniform_alignment=core.minUniformBufferOffsetAlignment,
            texel_alignment=core.minTexelBufferOffsetAlignment,
            # Vulkan lets a shader compute the offset from an address in 32 bits.
            allocation_bytes=min(largest_allocation, 2**32) - _ALLOCATION_HEADROOM,
            subgroup_size=subgroup.subgroupSize,
            subgroup_sizes=self._subgroup_sizes(),
            workgroup_subgroups=control.maxComputeWorkgroupSubgroups
            if self.can_require_subgroup_size
            else None,
            fragment=next((n for n in (16, 8) if MatrixShape(n, n, n, "float16", "float32") in shapes), None),
            matrix_shapes=shapes,
            cores=self._cores(),
            cpu=self.info.kind == "cpu",
            loop_passes=drivers.loop_passes(self.info),
            packs_to_nearest=drivers.packs_to_nearest(self.info),
            registers=drivers.registers(self.info, self._core.vendorID),
            cache_bytes=drivers.cache_bytes(self._core.vendorID, self._cores()),
        )

    def _properties(self, name: str) -> Handle:
        """A structure that the driver does not know stays zero."""
        structure = getattr(vk, f"VkPhysicalDevice{name}")()
        root = vk.VkPhysicalDeviceProperties2(pNext=structure)
        lib.vkGetPhysicalDeviceProperties2(self.handle, ffi.addressof(root))
        return structure

    @cached_property
    def _offered(self) -> set[str]:
        return {entry.extensionName for entry in vk.vkEnumerateDeviceExtensionProperties(self.handle, None)}

    def _feature_names(self, subgroup_operations: int) -> frozenset[str]:
        controls = self._properties("FloatControlsProperties")
        bits = (f"VK_SUBGROUP_FEATURE_{operation}_BIT" for operation in _SUBGROUP_OPERATIONS)
        return self.features.flags.union(
            self.features.extensions,
            (name for name in dir(controls) if name.startswith("shader") and getattr(controls, name)),
            (bit for bit in bits if getattr(vk, bit) & subgroup_operations),
            (f"VK_VERSION_1_{minor}" for minor in range(min(self.version[1], 3) + 1)),
            _BY_FORMAT if self.version >= (1, 3) else (),
        )

    def _subgroup_sizes(self) -> tuple[int, ...]:
        if not {"subgroupSizeControl", "computeFullSubgroups"} <= self.features.flags:
            return ()
        control = self._properties("SubgroupSizeControlProperties")
        sizes = tuple(2**n for n in range(8) if control.minSubgroupSize <= 2**n <= control.maxSubgroupSize)
        return sizes if self.can_require_subgroup_size or len(sizes) == 1 else ()  # one size needs no asking

    def _matrix_shapes(self) -> tuple[MatrixShape, ...]:
        if "cooperativeMatrix" not in self.features.flags:
            return ()
        name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
        query = ffi.cast(f"PFN_{name}", lib.vkGetInstanceProcAddr(self._instance, name.encode()))
        count = ffi.new("uint32_t*")
        query(self.handle, count, ffi.NULL)
        blank = {"sType": vk.VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR}
        listed = ffi.new("VkCooperativeMatrixPropertiesKHR[]", [blank] * count[0])
        query(self.handle, count, listed)
        return tuple(
            MatrixShape(
                each.MSize, each.NSize, each.KSize, _COMPONENT_TYPES[each.AType], _COMPONENT_TYPES[each.CType]
            )
            for each in listed
            if each.scope == vk.VK_SCOPE_SUBGROUP_KHR
            and not each.saturatingAccumulation
            and each.AType == each.BType in _COMPONENT_TYPES
            and each.CType == each.ResultType in _COMPONENT_TYPES
        )

    def _cores(self) -> int:
        if "VK_NV_shader_sm_builtins" in self._offered:
            return int(self._properties("ShaderSMBuiltinsPropertiesNV").shaderSMCount)
        if "VK_AMD_shader_core_properties" in self._offered:
            amd = self._properties("ShaderCorePropertiesAMD")
            return int(
                amd.shaderEngineCount * amd.shaderArraysPerEngineCount * amd.computeUnitsPerShaderArray
            )
        return 1 if self.info.kind == "cpu" else _ASSUMED_CORES
