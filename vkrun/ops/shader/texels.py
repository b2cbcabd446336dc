"""How a tensor lies in an image or a texel buffer."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError, UnsupportedError
from vkrun.ir.formats import FORMATS, Format, find_format, format_of
from vkrun.ir.plan import Role, Slot, Spec
from vkrun.spirv.images import ImageType

_CHANNELS = (1, 2, 4)
_TYPES = ("float32", "float16", "int32", "int16", "int8", "uint32", "uint16", "uint8")


def texel_slot(name: str, slot: Slot, declared: ImageType) -> Slot:
    """The same elements as [layers, depth, height, width, channels], less the axes that the image lacks."""
    spec, stated = slot.spec, _format(name, slot, declared)
    if spec.size == 0:
        raise UnsupportedError(f"{name} is empty, and Vulkan has no empty {declared.descriptor}")
    count = len(_axis_names(declared))
    known = stated or find_format(declared.format or "")
    sides, channels = _split_channels(name, spec.shape, declared, known.count if known else None)
    sides = (1,) * count + sides
    outer = len(sides) - count + 1  # axes past the image's own run on in its first, as [N, C/4] in the depth
    spec = Spec((math.prod(sides[:outer]), *sides[outer:], channels), spec.dtype)
    coded = stated.name if stated and not stated.is_plain else None
    return replace(slot, spec=spec, image=declared.image, format=coded)


def dummy_texel(declared: ImageType) -> Slot:
    dtype, channels = declared.texel or (declared.component, 1)
    dtype = dtype if declared.storage else declared.component
    shape = (1,) * len(_axis_names(declared)) + (channels,)
    return texel_slot("a dummy", Slot(Role.SCRATCH, Spec(shape, dtype)), declared)


def check_levels(levels: Mapping[str, Slot]) -> None:
    """Each has the format of the one before, and half its sides."""
    for (before, larger), (name, slot) in pairwise(levels.items()):
        if larger.image is None:
            raise ShaderError("a texel buffer has no levels")
        shape, first = larger.spec.shape, larger.image.arrayed
        if max(shape[first:-1]) == 1:
            raise ShaderError(f"{before} is a single texel, so no level can follow it")
        halved = (*shape[:first], *(max(1, side // 2) for side in shape[first:-1]), shape[-1])
        if (slot.spec.shape, format_of(slot)) != (halved, format_of(larger)):
            raise ShaderError(
                f"the level after {before} is {format_of(larger).name} of {list(halved)}, "
                f"but {name} is {format_of(slot).name} of {list(slot.spec.shape)}"
            )


def _axis_names(declared: ImageType) -> list[str]:
    dimensions = declared.image.dimensions if declared.image else 1
    return ["layers"] * declared.arrayed + ["depth", "height", "width"][-dimensions:]


def _format(name: str, slot: Slot, declared: ImageType) -> Format | None:
    """The one that the case or a storage image states, once the tensor's type is found to fit."""
    stated, category = FORMATS.get(slot.format or ""), type_of(declared.component).category
    if declared.storage and declared.format:
        own = find_format(declared.format)
        if own is None:
            raise UnsupportedError(f"{name} would have the format {declared.format}, which vkrun lacks")
        if stated not in (None, own):
            raise ShaderError(f"it is a {declared}, but the case gives {name} the format {slot.format}")
        stated = own
    if stated and stated.category is not category:
        raise ShaderError(f"it is a {declared}, which cannot read the format {stated.name} of {name}")
    fitting = [stated.dtype] if stated else [each for each in _TYPES if type_of(each).category is category]
    if type_of(slot.spec.dtype).stored_as.name not in fitting:
        coded = (declared.format or slot.format) if stated else "rgba8"
        advice = "a pack that converts it" if stated and stated.is_plain else f"a format, as in pack: {coded}"
        raise ShaderError(
            f"it is a {declared}, which takes {' or '.join(fitting)}, but {name} is {slot.spec.dtype}; "
            f"give {name} another dtype, or {advice}"
        )
    return stated


def _split_channels(
    name: str, shape: tuple[int, ...], declared: ImageType, stated: int | None
) -> tuple[tuple[int, ...], int]:
    names = _axis_names(declared)
    last, has_spare_axis = shape[-1] if shape else 1, len(shape) > len(names)
    if (has_spare_axis and last in _CHANNELS and stated is None) or (
        last == stated and (has_spare_axis or last > 1)
    ):
        return shape[:-1], last
    if stated == 1 or (stated is None and not has_spare_axis):
        return shape, 1
    if stated and declared.image is None and math.prod(shape) % stated == 0:  # a buffer has no shape to keep
        return (math.prod(shape) // stated,), stated
    raise ShaderError(
        f"it is a {declared}, which takes [{', '.join(names)}, channels] with {stated or '1, 2 or 4'} "
        f"channels, but {name} is {list(shape)}; give {name} a layout, as in pack: nc4hw4"
    )
