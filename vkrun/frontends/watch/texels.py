"""Images, texel buffers and samplers, from Vulkan's numbers to a Plan's words."""

from collections.abc import Sequence

from vkrun.frontends.watch import resources
from vkrun.frontends.watch.capture import Capture
from vkrun.frontends.watch.regions import Region, Window
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.formats import FORMATS, Format
from vkrun.ir.plan import Image, Role, Sampler, Slot, Spec
from vkrun.spirv.reflect import Resource

_BYTES = ("UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "SRGB")
_HALVES = (*_BYTES[:-1], "SFLOAT")
_WORDS = ("UINT", "SINT", "SFLOAT")
# Each run of VkFormat: its first number, its layout, and the kinds of number in their order.
_RUNS = (
    *((9, "R8", _BYTES), (16, "R8G8", _BYTES), (37, "R8G8B8A8", _BYTES), (44, "B8G8R8A8", _BYTES)),
    *((58, "A2R10G10B10", _BYTES[:-1]), (64, "A2B10G10R10", _BYTES[:-1])),
    *((70, "R16", _HALVES), (77, "R16G16", _HALVES), (91, "R16G16B16A16", _HALVES)),
    *((98, "R32", _WORDS), (101, "R32G32", _WORDS), (107, "R32G32B32A32", _WORDS)),
)
FORMAT_NAMES = {
    first + place: f"{layout}_{numeric}{'_PACK32' * layout.startswith('A2')}"
    for first, layout, numerics in _RUNS
    for place, numeric in enumerate(numerics)
}
_SHORT_LAYOUTS = "R4G4B4A4", "B4G4R4A4", "R5G6B5", "B5G6R5", "R5G5B5A1", "B5G5R5A1", "A1R5G5B5"
FORMAT_NAMES |= {number: f"{layout}_UNORM_PACK16" for number, layout in enumerate(_SHORT_LAYOUTS, 2)}
FORMAT_NAMES |= {122: "B10G11R11_UFLOAT_PACK32", 123: "E5B9G9R9_UFLOAT_PACK32"}
_DEPTH_AS_COLOUR = {124: "R16_UNORM", 126: "R32_SFLOAT"}  # a shader reads them alike
# By VkImageViewType, VkFilter and VkSamplerAddressMode.
_VIEWS = {0: Image(1), 1: Image(2), 2: Image(3), 4: Image(1, True), 5: Image(2, True)}
_FILTERS = {0: "nearest", 1: "linear"}
_ADDRESS_MODES = {0: "repeat", 1: "mirror", 2: "edge", 3: "border"}
_TRANSPARENT_BLACK = (0, 1)
_OTHER_DESCRIPTORS = {1000138000: "an inline uniform block", 1000351000: "a mutable descriptor"}


def slot_of(region: Region, viewed: Sequence[Window], capture: Capture) -> Slot:
    """Of a region that some of its windows see as texels."""
    resource, size = viewed[0].resource, region.stop - region.start
    views = [capture.numbers(each.descriptor.view) for each in viewed if each.descriptor]
    texel = _format(views[0][0])
    slot_format = None if texel.is_plain else texel.name
    texel_bytes = Spec((texel.count,), texel.dtype).nbytes
    is_image = isinstance(resource, resources.Image)
    in_parts = any(each.spans.size != size for each in viewed) if is_image else size % texel_bytes
    if in_parts or any(view[:2] != views[0][:2] for view in views):
        raise UnsupportedError(f"{resource} is bound through views that overlap and differ")
    if not isinstance(resource, resources.Image):
        return Slot(Role.INPUT, Spec((size // texel_bytes, texel.count), texel.dtype), format=slot_format)
    _, view_type, first_level, _, _, layers, _ = views[0]
    if view_type not in _VIEWS or any(view[-1] for view in views):
        raise UnsupportedError(f"a view of {resource} is a cube or swizzles, which is not understood")
    image = _VIEWS[view_type]
    sides = resource.extent_at(first_level + viewed[0].level)[: image.dimensions]
    shape = (*[layers] * image.arrayed, *reversed(sides), texel.count)
    if Spec(shape, texel.dtype).nbytes != size:
        raise UnsupportedError(
            f"a view of {resource} has another shape than the image, which is not understood"
        )
    return Slot(Role.INPUT, Spec(shape, texel.dtype), image=image, format=slot_format)


def sampler_of(blob: int, capture: Capture, levels: int) -> Sampler:
    """`levels` is the most of any image that it may sample, and 0 if the code never samples."""
    if not (levels and blob):
        return Sampler()
    filter_, mip_filter, mode, second_mode, _, border, unnormalized, reduces, reach = capture.numbers(blob)
    for unusual, what in (
        (reduces, "a minimum or maximum for its filter"),
        (levels > reach, "a level of detail that is clamped or biased, or that picks the filter"),
        (filter_ not in _FILTERS, "a cubic filter"),
        (mode != second_mode or mode not in _ADDRESS_MODES, "that mix of address modes"),
        (_ADDRESS_MODES.get(mode) == "border" and border not in _TRANSPARENT_BLACK, "an opaque border"),
    ):
        if unusual:
            raise UnsupportedError(f"a sampler with {what} is not understood")
    return Sampler(_FILTERS[filter_], _ADDRESS_MODES[mode], _FILTERS[mip_filter], not unnormalized)


def describe_other(descriptor_type: int, variable: Resource) -> str:
    return f"{_OTHER_DESCRIPTORS.get(descriptor_type, f'a {variable.type}')}, which is not understood"


def _format(number: int) -> Format:
    name = (FORMAT_NAMES | _DEPTH_AS_COLOUR).get(number, str(number))
    if name not in FORMATS:
        raise UnsupportedError(f"the format {name} is not understood")
    return FORMATS[name]
