"""What a module asks of a device, spelled as Limits.features spells it."""

from vkrun.spirv import atomics
from vkrun.spirv.binary import Binary

# From the table "Capabilities" of the Vulkan specification's SPIR-V appendix.
CAPABILITIES = {
    9: "shaderFloat16",
    10: "shaderFloat64",
    11: "shaderInt64",
    22: "shaderInt16",
    25: "shaderImageGatherExtended",
    27: "shaderStorageImageMultisample",
    28: "shaderUniformBufferArrayDynamicIndexing",
    29: "shaderSampledImageArrayDynamicIndexing",
    30: "shaderStorageBufferArrayDynamicIndexing",
    31: "shaderStorageImageArrayDynamicIndexing",
    34: "imageCubeArray",
    39: "shaderInt8",
    41: "shaderResourceResidency",
    42: "shaderResourceMinLod",
    45: "imageCubeArray",
    48: "shaderStorageImageMultisample",
    55: "shaderStorageImageReadWithoutFormat",
    56: "shaderStorageImageWriteWithoutFormat",
    61: "VK_SUBGROUP_FEATURE_BASIC_BIT",
    62: "VK_SUBGROUP_FEATURE_VOTE_BIT",
    63: "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",
    64: "VK_SUBGROUP_FEATURE_BALLOT_BIT",
    65: "VK_SUBGROUP_FEATURE_SHUFFLE_BIT",
    66: "VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT",
    67: "VK_SUBGROUP_FEATURE_CLUSTERED_BIT",
    68: "VK_SUBGROUP_FEATURE_QUAD_BIT",
    4212: "shaderFloat8",
    4213: "shaderFloat8CooperativeMatrix",
    4423: "VK_EXT_shader_subgroup_ballot",
    4428: "workgroupMemoryExplicitLayout",
    4429: "workgroupMemoryExplicitLayout8BitAccess",
    4430: "workgroupMemoryExplicitLayout16BitAccess",
    4431: "VK_EXT_shader_subgroup_vote",
    4433: "storageBuffer16BitAccess",
    4434: "uniformAndStorageBuffer16BitAccess",
    4435: "storagePushConstant16",
    4441: "variablePointersStorageBuffer",
    4442: "variablePointers",
    4448: "storageBuffer8BitAccess",
    4449: "uniformAndStorageBuffer8BitAccess",
    4450: "storagePushConstant8",
    4472: "rayQuery",
    4473: "shaderUntypedPointers",
    5015: "VK_AMD_shader_image_load_store_lod",
    5016: "shaderImageInt64Atomics",
    5055: "shaderSubgroupClock",
    5087: "shaderQuadControl",
    5116: "shaderBFloat16Type",
    5117: "shaderBFloat16DotProduct",
    5118: "shaderBFloat16CooperativeMatrix",
    5288: "computeDerivativeGroupQuads",
    5297: "VK_NV_shader_subgroup_partitioned",
    5302: "runtimeDescriptorArray",
    5304: "shaderUniformTexelBufferArrayDynamicIndexing",
    5305: "shaderStorageTexelBufferArrayDynamicIndexing",
    5306: "shaderUniformBufferArrayNonUniformIndexing",
    5307: "shaderSampledImageArrayNonUniformIndexing",
    5308: "shaderStorageBufferArrayNonUniformIndexing",
    5309: "shaderStorageImageArrayNonUniformIndexing",
    5311: "shaderUniformTexelBufferArrayNonUniformIndexing",
    5312: "shaderStorageTexelBufferArrayNonUniformIndexing",
    5345: "vulkanMemoryModel",
    5346: "vulkanMemoryModelDeviceScope",
    5347: "bufferDeviceAddress",
    5350: "computeDerivativeGroupLinear",
    5357: "cooperativeMatrixNV",
    5373: "shaderSMBuiltins",
    5394: "cooperativeVector",
    5404: "shaderFloat16VectorAtomics",
    5414: "shaderRawAccessChains",
    5425: "longVector",
    5426: "shader64BitIndexing",
    5430: "cooperativeMatrixReductions",
    5431: "cooperativeMatrixConversions",
    5432: "cooperativeMatrixPerElementOperations",
    5433: "cooperativeMatrixTensorAddressing",
    5434: "cooperativeMatrixBlockLoads",
    5435: "cooperativeVectorTraining",
    5439: "cooperativeMatrixTensorAddressing",
    5584: "shaderIntegerFunctions2",
    5629: "shaderExpectAssume",
    **dict.fromkeys(range(6016, 6020), "shaderIntegerDotProduct"),
    6022: "cooperativeMatrix",
    6024: "shaderReplicatedComposites",
    6026: "shaderSubgroupRotate",
    6029: "shaderFloatControls2",
    6030: "shaderFmaFloat32",
}
# Those that every device has, and the float controls, which the execution modes give by width.
_NEED_NOTHING = {0, 1, 40, 43, 44, 46, 47, 49, 50, 51, 4437, 5301, *range(4464, 4469)}
LOCAL_SIZE, LOCAL_SIZE_ID = 17, 38
_MODES = {
    LOCAL_SIZE_ID: "maintenance4",
    4421: "shaderSubgroupUniformControlFlow",
    4459: "shaderDenormPreserveFloat{}",
    4460: "shaderDenormFlushToZeroFloat{}",
    4461: "shaderSignedZeroInfNanPreserveFloat{}",
    4462: "shaderRoundingModeRTEFloat{}",
    4463: "shaderRoundingModeRTZFloat{}",
    6023: "shaderMaximalReconvergence",
}
_VULKAN_BY_MINOR_VERSION = {1: "1_1", 2: "1_1", 3: "1_1", 4: "1_2", 5: "1_2", 6: "1_3"}


def required_features(binary: Binary, entry: int) -> frozenset[str]:
    """What has no name here gets one that no device offers, so it is never run on a guess."""
    features = {
        CAPABILITIES.get(capability, f"SPIR-V capability {capability}")
        for capability in binary.capabilities
        if capability not in _NEED_NOTHING | atomics.CAPABILITIES
    }
    features |= atomics.atomic_features(binary)
    features |= {_MODES[mode].format(*operands) for mode, *operands in binary.modes[entry] if mode in _MODES}
    major, minor = binary.version
    if major != 1 or minor > max(_VULKAN_BY_MINOR_VERSION):
        features.add(f"SPIR-V {major}.{minor}")
    elif minor:
        features.add(f"VK_VERSION_{_VULKAN_BY_MINOR_VERSION[minor]}")
    return frozenset(features)
