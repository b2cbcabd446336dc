"""The type of an image or a texel buffer, as a module declares it."""

from dataclasses import dataclass
from typing import Any

from vkrun.ir.errors import ShaderError
from vkrun.ir.formats import find_format
from vkrun.ir.plan import Descriptor, Image

# Both in the order of their numbers in SPIR-V.
DIMENSIONALITIES = ("1D", "2D", "3D", "cube", "rectangle", "buffer", "subpass")
FORMATS = (
    *(None, "rgba32f", "rgba16f", "r32f", "rgba8", "rgba8_snorm", "rg32f", "rg16f", "r11f_g11f_b10f", "r16f"),
    *("rgba16", "rgb10_a2", "rg16", "rg8", "r16", "r8", "rgba16_snorm", "rg16_snorm", "rg8_snorm"),
    *("r16_snorm", "r8_snorm", "rgba32i", "rgba16i", "rgba8i", "r32i", "rg32i", "rg16i", "rg8i", "r16i"),
    *("r8i", "rgba32ui", "rgba16ui", "rgba8ui", "r32ui", "rgb10_a2ui", "rg32ui", "rg16ui", "rg8ui", "r16ui"),
    *("r8ui", "r64ui", "r64i"),
)


@dataclass(frozen=True)
class ImageType:
    component: str  # the type of what a read gives, as "float32"
    dimensionality: str
    arrayed: bool
    multisampled: bool
    storage: bool  # else it is sampled
    format: str | None  # as GLSL spells it
    has_sampler: bool = False
    size = 0

    def __str__(self) -> str:
        shape = "multisampled " * self.multisampled + self.dimensionality + " array" * self.arrayed
        noun = "texel buffer" if self.dimensionality == "buffer" else f"{shape} image"
        return f"{noun} of {self.format or self.component}"

    @property
    def descriptor(self) -> Descriptor | None:
        """None for what no tensor can stand for."""
        if self.dimensionality == "buffer":
            return Descriptor.STORAGE_TEXEL_BUFFER if self.storage else Descriptor.UNIFORM_TEXEL_BUFFER
        if self.image is None:
            return None
        if self.storage:
            return Descriptor.STORAGE_IMAGE
        return Descriptor.COMBINED_IMAGE_SAMPLER if self.has_sampler else Descriptor.SAMPLED_IMAGE

    @property
    def image(self) -> Image | None:
        dimensions = DIMENSIONALITIES.index(self.dimensionality) + 1
        return Image(dimensions, self.arrayed) if dimensions <= 3 and not self.multisampled else None

    @property
    def texel(self) -> tuple[str, int] | None:
        """The type and the number of the elements that store one, if the format says."""
        stated = find_format(self.format or "")
        return (stated.dtype, stated.count) if stated else None

    def write(self, target: bytearray, offset: int, value: Any, subject: str) -> None:
        raise ShaderError(f"{subject} is an image, which cannot be given a value")
