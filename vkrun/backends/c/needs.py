"""What a Plan asks of a device, in Vulkan's words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Literal

from vkrun.backends.c.bundle import Target
from vkrun.backends.c.document import GUARD_BYTES, Feature, FormatUse, Matrix, Requirements
from vkrun.ir.dtypes import Category
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.formats import format_of
from vkrun.ir.plan import ALIGNMENT, Descriptor, Dispatch, Limits, Slot, ceil_div
from vkrun.spirv import standalone

# A module can use these with no capability that tells so.
_UNDECLARED = {
    "scalarBlockLayout",
    "shaderSharedInt64Atomics",
    "shaderStorageImageExtendedFormats",
    "shaderSubgroupExtendedTypes",
    "subgroupBroadcastDynamicId",
    "uniformBufferStandardLayout",
}
# From Vulkan 1.3, each format says for itself whether it allows these.
_BY_FORMAT = {
    "shaderStorageImageReadWithoutFormat": "STORAGE_READ_WITHOUT_FORMAT",
    "shaderStorageImageWriteWithoutFormat": "STORAGE_WRITE_WITHOUT_FORMAT",
}
_PER_STAGE = {
    Descriptor.STORAGE_BUFFER: ["StorageBuffers"],
    Descriptor.UNIFORM_BUFFER: ["UniformBuffers"],
    Descriptor.STORAGE_IMAGE: ["StorageImages"],
    Descriptor.STORAGE_TEXEL_BUFFER: ["StorageImages"],
    Descriptor.SAMPLED_IMAGE: ["SampledImages"],
    Descriptor.UNIFORM_TEXEL_BUFFER: ["SampledImages"],
    Descriptor.COMBINED_IMAGE_SAMPLER: ["SampledImages", "Samplers"],
    Descriptor.SAMPLER: ["Samplers"],
}
_FLOAT_CONTROLS = ("shaderDenorm", "shaderRoundingMode", "shaderSignedZero")
_VERSION, _SUBGROUP = "VK_VERSION_1_", "VK_SUBGROUP_FEATURE_"


def can_require_subgroup_size(limits: Limits) -> bool:
    """A device with one size may have no way to ask for it."""
    return limits.workgroup_subgroups is not None or len(limits.subgroup_sizes) > 1


def requirements(
    steps: Sequence[Dispatch], slots: Mapping[str, Slot], largest_buffer: int, target: Target
) -> Requirements:
    """The steps' modules are specialized, and their bindings all name slots."""
    names = {name for step in steps for name in step.module.features}
    if any(step.subgroup_size for step in steps):
        names |= {"subgroupSizeControl", "computeFullSubgroups"}
    if target.robust:
        names.add("robustBufferAccess")
    modules = {step.module.code: step.module.features for step in steps}
    if any(map(standalone.zeroes_shared_memory, modules)):
        names.add("shaderZeroInitializeWorkgroupMemory")
    declared = {_bare(name) for code in modules for name in standalone.extensions(code)}
    minor, extensions, features = _features(names, declared, target.limits)
    limits, own_size = {"maxMemoryAllocationSize": largest_buffer}, target.subgroup_size
    if not can_require_subgroup_size(target.limits):
        own_size = next(filter(None, (step.subgroup_size for step in steps)), own_size)
    for name, need in _limits(steps, slots, target.limits):
        limits[name] = (min if name.startswith("min") else max)(need, limits.get(name, need))
    with_matrices = [code for code, used in modules.items() if "cooperativeMatrix" in used]
    return Requirements(
        api_version=f"1.{minor}",
        extensions=tuple(sorted(extensions)),
        features=tuple(features),
        properties=tuple(sorted(name for name in names if name.startswith(_FLOAT_CONTROLS))),
        subgroup_operations=tuple(
            sorted(n.removeprefix(_SUBGROUP).removesuffix("_BIT") for n in names if n.startswith(_SUBGROUP))
        ),
        limits={name: need for name, need in sorted(limits.items()) if need},
        formats=tuple(_formats(steps, slots, by_format=minor >= 3)),
        matrices=tuple(dict.fromkeys(m for code in with_matrices for m in _matrices(code, target.limits))),
        subgroup_size=own_size,
        long_loops=target.long_loops,
        half_packing_to_nearest=target.half_packing_to_nearest,
    )


def _bare(extension: str) -> str:
    """What the names of a SPIR-V extension and of its Vulkan extension have in common."""
    return extension.partition("_")[2].replace("shader_", "")


def _features(names: Set[str], declared: Set[str], limits: Limits) -> tuple[int, set[str], list[Feature]]:
    """The least minor version of Vulkan, the extensions and the flags."""
    from vkrun.backends.vulkan.features import structures  # loads Vulkan

    is_new = f"{_VERSION}3" in limits.features
    core, known = structures((1, 3) if is_new else (1, 2))
    minor = max([2, *(int(name.removeprefix(_VERSION)) for name in names if name.startswith(_VERSION))])
    by_format = names & _BY_FORMAT.keys() if is_new else set()
    if is_new and (by_format or names & set(core[-1].flags) or "KHR_non_semantic_info" in declared):
        minor = 3
    extensions = {
        name
        for name, structure in known.items()
        if name in names or _bare(name) in declared or (structure and names & set(structure.flags))
    }
    if "VK_KHR_cooperative_matrix" in extensions:
        names = {*names, "vulkanMemoryModel"}
    added = [structure for name in sorted(extensions) if (structure := known[name])]
    # A capability may stand for any flag of its extension, as the atomics of buffers and of shared memory do.
    optional = _UNDECLARED | {flag for structure in added for flag in structure.flags}
    if "vulkanMemoryModel" in names:
        optional |= {"vulkanMemoryModelDeviceScope", "vulkanMemoryModelAvailabilityVisibilityChains"}
    needed = names - by_format
    features = [
        Feature(name=flag, structure=structure.type, flag=place, optional=flag not in needed)
        for structure in core[: minor + 1] + added
        for place, flag in enumerate(structure.flags)
        if flag in needed or flag in optional & limits.features
    ]
    for name in needed - {each.name for each in features} - extensions:
        if not name.startswith((_VERSION, _SUBGROUP, *_FLOAT_CONTROLS)):
            raise UnsupportedError(f"a module needs {name}, which an exported Plan cannot ask for")
    return minor, extensions, features


def _limits(
    steps: Sequence[Dispatch], slots: Mapping[str, Slot], limits: Limits
) -> Iterator[tuple[str, int]]:
    for slot in slots.values():
        if image := slot.image:
            yield f"maxImageDimension{image.dimensions}D", max(image.extent(slot.spec))
            yield "maxImageArrayLayers", image.layers(slot.spec)
    for step in steps:
        width, height, depth = step.local_size
        for axis in range(3):
            yield f"maxComputeWorkGroupCount[{axis}]", step.groups[axis]
            yield f"maxComputeWorkGroupSize[{axis}]", step.local_size[axis]
        yield "maxComputeWorkGroupInvocations", width * height * depth
        if step.subgroup_size and can_require_subgroup_size(limits):
            yield from dict.fromkeys(("minSubgroupSize", "maxSubgroupSize"), step.subgroup_size).items()
            yield "maxComputeWorkgroupSubgroups", ceil_div(width * height * depth, step.subgroup_size)
        yield "maxComputeSharedMemorySize", step.shared_bytes
        yield "maxPushConstantsSize", len(step.push)
        counted = (f"maxPerStageDescriptor{kind}" for each in step.bindings for kind in _PER_STAGE[each.kind])
        yield from Counter(counted).items()
        for binding in step.bindings:
            yield "maxBoundDescriptorSets", binding.set + 1
            if binding.kind.is_image or binding.kind is Descriptor.SAMPLER:
                continue
            spec = slots[str(binding.source)].spec
            size = binding.range(spec.nbytes)
            kind = "Texel" if binding.kind.is_texel_buffer else binding.kind.split()[0].title()
            if kind == "Texel":
                yield "maxTexelBufferElements", size // (spec.itemsize * spec.shape[-1])
            elif kind == "Storage":
                yield "maxStorageBufferRange", max(size, min(size + GUARD_BYTES, limits.storage_range))
            else:
                yield "maxUniformBufferRange", size
            if binding.offset % ALIGNMENT:
                yield f"min{kind}BufferOffsetAlignment", binding.offset & -binding.offset


def _formats(steps: Sequence[Dispatch], slots: Mapping[str, Slot], by_format: bool) -> Iterator[FormatUse]:
    uses: defaultdict[tuple[str, Literal["image", "buffer"]], set[str]] = defaultdict(set)
    for step in steps:
        blending = [each for each in step.bindings if each.sampler and each.sampler.blends]
        filtered = [image for each in blending for image in each.sampled(step.bindings)]
        for binding in (each for each in step.bindings if each.kind.has_texels):
            texel = format_of(slots[str(binding.source)])
            features = uses[texel.name, "image" if binding.kind.is_image else "buffer"]
            features.add("SAMPLED_IMAGE" if binding.kind.has_sampler else binding.kind.name)
            if binding in filtered and texel.category is Category.FLOAT:
                features.add("SAMPLED_IMAGE_FILTER_LINEAR")
            if binding.kind is Descriptor.STORAGE_IMAGE and by_format:
                features |= {bit for name, bit in _BY_FORMAT.items() if name in step.module.features}
    for (name, of), features in uses.items():
        yield FormatUse(format=name, of=of, features=tuple(sorted(features)))


def _matrices(code: bytes, limits: Limits) -> Iterator[Matrix]:
    """The device's products for which the module has all three types."""
    types = set(standalone.matrix_types(code))
    for shape in limits.matrix_shapes:
        m, n, k, operand = shape.rows, shape.columns, shape.depth, shape.operand_type
        if {("A", m, k, operand), ("B", k, n, operand), ("accumulator", m, n, shape.sum_type)} <= types:
            yield Matrix(m=m, n=n, k=k, operand_type=operand, sum_type=shape.sum_type)
