"""The one place where a Plan is held to a device's limits."""

import math
from collections import Counter
from collections.abc import Iterator

from vkrun.ir.errors import DeviceLimitError
from vkrun.ir.plan import Binding, Descriptor, Dispatch, Grid, Limits, Plan, ceil_div

# The kinds of descriptor that count against each of the Limits.
_COUNTED_AS = {
    "uniform_buffers": [Descriptor.UNIFORM_BUFFER],
    "storage_buffers": [Descriptor.STORAGE_BUFFER],
    "storage_images": [Descriptor.STORAGE_IMAGE, Descriptor.STORAGE_TEXEL_BUFFER],
    "sampled_images": [
        Descriptor.SAMPLED_IMAGE,
        Descriptor.COMBINED_IMAGE_SAMPLER,
        Descriptor.UNIFORM_TEXEL_BUFFER,
    ],
    "samplers": [Descriptor.SAMPLER, Descriptor.COMBINED_IMAGE_SAMPLER],
}


def fold(groups: int, limits: Limits) -> Grid:
    """A line of workgroups as a rectangle, with fewer spare ones than it has rows."""
    rows = ceil_div(groups, limits.groups[0])
    return ceil_div(groups, rows), rows, 1


def longest_loop(limits: Limits, passes_each: int = 1) -> int:
    """How many rounds of so many loop passes one invocation may make. A longer loop is cut into parts."""
    if limits.loop_passes is None:
        return 2**31
    return limits.loop_passes * 7 // 8 // passes_each  # the rest is for the loops around it


def check_fits(plan: Plan, limits: Limits) -> None:
    for name, slot in plan.slots.items():
        subject = f"the bytes of {name} ({slot.spec.dtype} {list(slot.spec.shape)})"
        _check(subject, slot.spec.nbytes, "maxMemoryAllocationSize", limits.allocation_bytes)
        if image := slot.image:
            limit_name, limit = (
                f"maxImageDimension{image.dimensions}D",
                limits.image_sides[image.dimensions - 1],
            )
            _check(f"the texels along a side of {name}", max(image.extent(slot.spec)), limit_name, limit)
            _check(
                f"the layers of {name}", image.layers(slot.spec), "maxImageArrayLayers", limits.image_layers
            )
    for dispatch in plan.preparation + plan.steps:
        module = dispatch.module
        if missing := sorted(module.features - limits.features):
            raise DeviceLimitError(f"{module.name} needs {', '.join(missing)}, which the device lacks")
        if dispatch.subgroup_size and dispatch.subgroup_size not in limits.subgroup_sizes:
            raise DeviceLimitError(
                f"{module.name} needs a subgroup size of {dispatch.subgroup_size}, "
                f"but the device offers {list(limits.subgroup_sizes)} (requiredSubgroupSize)"
            )
        for binding in dispatch.bindings:
            _check_offset(binding, limits)
        for subject, need, limit_name, limit in _needs(dispatch, plan, limits):
            _check(f"the {subject} of {module.name}", need, limit_name, limit)


def _check(subject: str, need: int, limit_name: str, limit: int) -> None:
    if need > limit:
        raise DeviceLimitError(
            f"{subject}, {need:,}, are past the device's limit of {limit:,} ({limit_name})"
        )


def _check_offset(binding: Binding, limits: Limits) -> None:
    kind = "texel" if binding.kind.is_texel_buffer else binding.kind.split()[0]
    if binding.offset and binding.offset % (alignment := getattr(limits, f"{kind}_alignment")):
        raise DeviceLimitError(
            f"the offset at binding {binding.binding}, {binding.offset:,}, is no multiple of the device's "
            f"{alignment} (min{kind.title()}BufferOffsetAlignment)"
        )


def _needs(dispatch: Dispatch, plan: Plan, limits: Limits) -> Iterator[tuple[str, int, str, int]]:
    for axis, groups, most_groups, size, most_size in zip(
        "xyz", dispatch.groups, limits.groups, dispatch.local_size, limits.local_size, strict=True
    ):
        yield f"workgroups along {axis}", groups, "maxComputeWorkGroupCount", most_groups
        yield f"invocations along {axis}", size, "maxComputeWorkGroupSize", most_size
    yield "invocations", math.prod(dispatch.local_size), "maxComputeWorkGroupInvocations", limits.invocations
    if dispatch.subgroup_size and limits.workgroup_subgroups:
        subgroups = ceil_div(math.prod(dispatch.local_size), dispatch.subgroup_size)
        yield "subgroups", subgroups, "maxComputeWorkgroupSubgroups", limits.workgroup_subgroups
    yield "shared bytes", dispatch.shared_bytes, "maxComputeSharedMemorySize", limits.shared_bytes
    yield "push-constant bytes", len(dispatch.push), "maxPushConstantsSize", limits.push_bytes
    if not dispatch.bindings:
        return
    kinds = Counter(binding.kind for binding in dispatch.bindings)
    for subject, counted in _COUNTED_AS.items():
        limit_name = "maxPerStageDescriptor" + subject.title().replace("_", "")
        count = sum(kinds[kind] for kind in counted)
        yield subject.replace("_", " "), count, limit_name, getattr(limits, subject)
    for binding in dispatch.bindings:
        yield "descriptor sets", binding.set + 1, "maxBoundDescriptorSets", limits.descriptor_sets
        source, place = binding.source, f"at binding {binding.binding}"
        size = len(source) if isinstance(source, bytes) else binding.range(plan.slots[source].spec.nbytes)
        if binding.kind is Descriptor.UNIFORM_BUFFER:
            yield f"bytes {place}", size, "maxUniformBufferRange", limits.uniform_range
        elif binding.kind is Descriptor.STORAGE_BUFFER:
            yield f"bytes {place}", size, "maxStorageBufferRange", limits.storage_range
        elif binding.kind.is_texel_buffer:
            spec = plan.slots[str(source)].spec
            texels = size // (spec.itemsize * spec.shape[-1])
            yield f"texels {place}", texels, "maxTexelBufferElements", limits.buffer_texels
