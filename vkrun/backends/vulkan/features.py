"""The extensions and features that a device is opened with: whatever a compute shader can declare."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Self

from vkrun.backends.vulkan.loader import Handle, ffi, lib, vk

_HEADER_BYTES = ffi.sizeof("VkBaseOutStructure")


@dataclass(frozen=True)
class FlagStructure:
    """A Vulkan structure that holds only feature flags."""

    type: int  # its VkStructureType
    flags: tuple[str, ...]

    @classmethod
    def named(cls, name: str) -> Self:
        """One that the `vulkan` package knows."""
        blank = getattr(vk, f"VkPhysicalDevice{name}")()
        fields = ffi.typeof(blank.features).fields if name == "Features2" else ffi.typeof(blank).fields[2:]
        return cls(blank.sType, tuple(flag for flag, _ in fields))


def _newer(structure_type: int, flags: str) -> FlagStructure:
    """One that is newer than the `vulkan` package."""
    return FlagStructure(structure_type, tuple(flags.split()))


_named = FlagStructure.named
EXTENSIONS: dict[str, FlagStructure | None] = {
    "VK_AMD_gcn_shader": None,
    "VK_AMD_gpu_shader_half_float": None,
    "VK_AMD_gpu_shader_int16": None,
    "VK_AMD_shader_ballot": None,
    "VK_AMD_shader_image_load_store_lod": None,
    "VK_AMD_shader_trinary_minmax": None,
    "VK_EXT_shader_64bit_indexing": _newer(1000627000, "shader64BitIndexing"),
    "VK_EXT_shader_atomic_float": _named("ShaderAtomicFloatFeaturesEXT"),
    "VK_EXT_shader_atomic_float2": _named("ShaderAtomicFloat2FeaturesEXT"),
    "VK_EXT_shader_float8": _newer(1000567000, "shaderFloat8 shaderFloat8CooperativeMatrix"),
    "VK_EXT_shader_image_atomic_int64": _named("ShaderImageAtomicInt64FeaturesEXT"),
    "VK_EXT_shader_long_vector": _newer(1000635000, "longVector"),
    "VK_EXT_shader_replicated_composites": _newer(1000564000, "shaderReplicatedComposites"),
    "VK_EXT_shader_subgroup_ballot": None,
    "VK_EXT_shader_subgroup_vote": None,
    "VK_GOOGLE_decorate_string": None,
    "VK_GOOGLE_hlsl_functionality1": None,
    "VK_GOOGLE_user_type": None,
    "VK_INTEL_shader_integer_functions2": _named("ShaderIntegerFunctions2FeaturesINTEL"),
    "VK_KHR_compute_shader_derivatives": _named("ComputeShaderDerivativesFeaturesNV"),
    "VK_KHR_cooperative_matrix": _named("CooperativeMatrixFeaturesKHR"),
    "VK_KHR_portability_subset": None,  # a device that lists it must be opened with it
    "VK_KHR_shader_bfloat16": _newer(
        1000141000, "shaderBFloat16Type shaderBFloat16DotProduct shaderBFloat16CooperativeMatrix"
    ),
    "VK_KHR_shader_clock": _named("ShaderClockFeaturesKHR"),
    "VK_KHR_shader_expect_assume": _newer(1000544000, "shaderExpectAssume"),
    "VK_KHR_shader_float_controls2": _newer(1000528000, "shaderFloatControls2"),
    "VK_KHR_shader_fma": _newer(1000579000, "shaderFmaFloat16 shaderFmaFloat32 shaderFmaFloat64"),
    "VK_KHR_shader_maximal_reconvergence": _newer(1000434000, "shaderMaximalReconvergence"),
    "VK_KHR_shader_non_semantic_info": None,
    "VK_KHR_shader_quad_control": _newer(1000235000, "shaderQuadControl"),
    "VK_KHR_shader_relaxed_extended_instruction": _newer(1000558000, "shaderRelaxedExtendedInstruction"),
    "VK_KHR_shader_subgroup_rotate": _newer(1000416000, "shaderSubgroupRotate shaderSubgroupRotateClustered"),
    "VK_KHR_shader_subgroup_uniform_control_flow": _named("ShaderSubgroupUniformControlFlowFeaturesKHR"),
    "VK_KHR_shader_untyped_pointers": _newer(1000387000, "shaderUntypedPointers"),
    "VK_KHR_workgroup_memory_explicit_layout": _named("WorkgroupMemoryExplicitLayoutFeaturesKHR"),
    # Its flag has the name of the KHR extension's, which means something else.
    "VK_NV_cooperative_matrix": _newer(1000249000, "cooperativeMatrixNV cooperativeMatrixRobustBufferAccess"),
    "VK_NV_cooperative_matrix2": _newer(
        1000593000,
        "cooperativeMatrixWorkgroupScope cooperativeMatrixFlexibleDimensions cooperativeMatrixReductions "
        "cooperativeMatrixConversions cooperativeMatrixPerElementOperations "
        "cooperativeMatrixTensorAddressing cooperativeMatrixBlockLoads",
    ),
    "VK_NV_cooperative_vector": _newer(1000491000, "cooperativeVector cooperativeVectorTraining"),
    "VK_NV_raw_access_chains": _newer(1000555000, "shaderRawAccessChains"),
    "VK_NV_shader_atomic_float16_vector": _newer(1000563000, "shaderFloat16VectorAtomics"),
    "VK_NV_shader_sm_builtins": _named("ShaderSMBuiltinsFeaturesNV"),
    "VK_NV_shader_subgroup_partitioned": None,
}
# Vulkan 1.3 has these in its core, and forbids naming a flag twice.
_BEFORE_1_3: dict[str, FlagStructure | None] = {
    "VK_EXT_subgroup_size_control": _named("SubgroupSizeControlFeatures"),
    "VK_KHR_maintenance4": _named("Maintenance4Features"),
    "VK_KHR_shader_integer_dot_product": _named("ShaderIntegerDotProductFeatures"),
    "VK_KHR_zero_initialize_workgroup_memory": _named("ZeroInitializeWorkgroupMemoryFeatures"),
}
# Of the core's flags, those that shaders need. Others cost speed, or are invalid beside robust access.
_CORE_PREFIXES = ("shader", "storage", "uniform", "variablePointers", "vulkanMemoryModel")
_CORE_FLAGS = {
    "bufferDeviceAddress",
    "computeFullSubgroups",
    "imageCubeArray",
    "maintenance4",
    "runtimeDescriptorArray",
    "scalarBlockLayout",
    "subgroupBroadcastDynamicId",
    "subgroupSizeControl",
}


class FlagChain:
    """Structures linked as Vulkan takes them, with the given flags set."""

    def __init__(self, structures: Iterable[FlagStructure], chosen: Set[str] = frozenset()) -> None:
        self.head: Handle = ffi.NULL
        self._links: list[tuple[FlagStructure, Handle, Handle]] = []
        for structure in reversed(list(structures)):
            memory = ffi.new("char[]", _HEADER_BYTES + 4 * len(structure.flags) + 4)  # with C's padding
            header = ffi.cast("VkBaseOutStructure*", memory)
            header.sType, header.pNext, self.head = structure.type, self.head, header
            values = ffi.cast("VkBool32*", memory + _HEADER_BYTES)
            values[0 : len(structure.flags)] = [flag in chosen for flag in structure.flags]
            self._links.append((structure, values, memory))

    def flags(self) -> set[str]:
        """Those that are set."""
        return {
            flag
            for structure, values, _ in self._links
            for place, flag in enumerate(structure.flags)
            if values[place]
        }


def structures(version: tuple[int, int]) -> tuple[list[FlagStructure], dict[str, FlagStructure | None]]:
    """Those of a version's core, and the extensions that may be added to it."""
    core = [_named("Features2"), _named("Vulkan11Features"), _named("Vulkan12Features")]
    if version >= (1, 3):
        return [*core, _named("Vulkan13Features")], EXTENSIONS
    return core, EXTENSIONS | _BEFORE_1_3


class Features:
    """Of what one device offers, what vkrun turns on."""

    def __init__(self, adapter: Handle, version: tuple[int, int], offered_extensions: Set[str]) -> None:
        core, known = structures(version)
        self.extensions = [name for name in known if name in offered_extensions]
        added = [structure for name in self.extensions if (structure := known[name])]
        self._structures = core + added

        chain = FlagChain(self._structures)
        lib.vkGetPhysicalDeviceFeatures2(adapter, ffi.cast("VkPhysicalDeviceFeatures2*", chain.head))
        wanted = {flag for each in core for flag in each.flags if flag.startswith(_CORE_PREFIXES)}
        wanted |= {flag for each in added for flag in each.flags if "Robust" not in flag}
        self.flags = frozenset(chain.flags() & (wanted | _CORE_FLAGS))

    def request(self, robust: bool) -> FlagChain:
        """For the device's pNext. Every device has robust buffer access."""
        return FlagChain(self._structures, self.flags | {"robustBufferAccess"} if robust else self.flags)
