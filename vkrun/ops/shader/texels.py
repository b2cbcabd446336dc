"""How a tensor lies in an image or a texel buffer."""

import math

from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError, UnsupportedError
from vkrun.ir.plan import Spec
from vkrun.spirv.images import ImageType

_CHANNELS = (1, 2, 4)
_TYPES = ("float32", "float16", "int32", "int16", "int8", "uint32", "uint16", "uint8")


def as_texels(name: str, spec: Spec, declared: ImageType) -> Spec:
    """The same elements as [layers, depth, height, width, channels], less the axes that the image lacks."""
    _check_type(name, spec.dtype, declared)
    if spec.size == 0:
        raise UnsupportedError(f"{name} is empty, and Vulkan has no empty {declared.descriptor}")
    count = len(_axis_names(declared))
    sides, channels = _split_channels(name, spec.shape, declared)
    sides = (1,) * count + sides
    outer = len(sides) - count + 1  # axes past the image's own run on in its first, as [N, C/4] in the depth
    return Spec((math.prod(sides[:outer]), *sides[outer:], channels), spec.dtype)


def dummy_texel(declared: ImageType) -> Spec:
    dtype, channels = declared.texel or (declared.component, 1)
    return Spec((1,) * len(_axis_names(declared)) + (channels,), dtype)


def _axis_names(declared: ImageType) -> list[str]:
    dimensions = declared.image.dimensions if declared.image else 1
    return ["layers"] * declared.arrayed + ["depth", "height", "width"][-dimensions:]


def _check_type(name: str, dtype: str, declared: ImageType) -> None:
    if declared.storage and declared.format:
        if declared.texel is None:
            raise ShaderError(
                f"its format is {declared.format}, but vkrun has only plain floats and integers"
            )
        fitting = [declared.texel[0]]
    else:
        fitting = [each for each in _TYPES if type_of(each).category is type_of(declared.component).category]
    if type_of(dtype).stored_as.name not in fitting:
        raise ShaderError(
            f"it is a {declared}, which takes {' or '.join(fitting)}, but {name} is {dtype}; "
            f"give {name} another dtype, or a pack that converts it"
        )


def _split_channels(name: str, shape: tuple[int, ...], declared: ImageType) -> tuple[tuple[int, ...], int]:
    names = _axis_names(declared)
    stated = declared.texel[1] if declared.texel else None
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
