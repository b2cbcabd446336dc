"""plan.json, version 1. Every release reads it, so a change that an old reader would misread needs version 2.

Things refer to each other by index. Vulkan's names stand less their prefix, as STORAGE_BUFFER.
"""

import zlib
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

FORMAT, VERSION = "vkrun-plan", 1
MOST_PUSH_BYTES = GUARD_BYTES = 4096  # as in vkrun.h

Count = Annotated[int, Field(ge=0)]
Crc32 = Annotated[int, Field(ge=0, lt=2**32, description="The CRC-32 of zlib.")]
Grid = tuple[Count, Count, Count]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
FileName = Annotated[str, Field(pattern=r"^(modules|data|test)/[A-Za-z0-9_][A-Za-z0-9_.-]*$")]
Filter = Literal["NEAREST", "LINEAR"]
DescriptorType = Literal[
    "STORAGE_BUFFER",
    "UNIFORM_BUFFER",
    "STORAGE_TEXEL_BUFFER",
    "UNIFORM_TEXEL_BUFFER",
    "STORAGE_IMAGE",
    "SAMPLED_IMAGE",
    "COMBINED_IMAGE_SAMPLER",
    "SAMPLER",
]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class File(Part):
    size: Count
    crc32: Crc32

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(size=len(data), crc32=zlib.crc32(data))


class Feature(Part):
    name: Name
    structure: Count
    """The VkStructureType of the structure that has the flag."""
    flag: Count
    """Its place among that structure's flags, from 0."""
    optional: bool = False
    """Enable it where the device has it. A module may use it without declaring so."""


class FormatUse(Part):
    format: Name
    of: Literal["image", "buffer"]
    """An image has optimal tiling."""
    features: tuple[Name, ...]
    """Bits of VkFormatFeatureFlags2."""


class Matrix(Part):
    """A cooperative product of subgroup scope, [m, k] times [k, n], that does not saturate."""

    m: Count
    n: Count
    k: Count
    operand_type: Name
    sum_type: Name


class Requirements(Part):
    """What the Plan relies on. A loader refuses a device that lacks any of it."""

    api_version: Annotated[str, Field(pattern=r"^1\.[0-9]+$")]
    extensions: tuple[Name, ...] = ()
    features: tuple[Feature, ...] = ()
    properties: tuple[Name, ...] = ()
    """Flags of VkPhysicalDeviceVulkan12Properties."""
    subgroup_operations: tuple[Name, ...] = ()
    """Bits of VkSubgroupFeatureFlags."""
    limits: dict[Annotated[str, Field(pattern=r"^(max|min)[A-Za-z0-9]+(\[[012]\])?$")], Count] = {}
    """The device's max... is at least this, and its min... at most this.

    They are of VkPhysicalDeviceLimits, but for maxMemoryAllocationSize and those of subgroups.
    """
    formats: tuple[FormatUse, ...] = ()
    matrices: tuple[Matrix, ...] = ()
    subgroup_size: Count | None = None
    """The device's own subgroupSize, for a module that assumes it."""
    long_loops: bool = False
    """An invocation may make over 65,535 loop passes, after which some releases of lavapipe end its loops."""
    half_packing_to_nearest: bool = False
    """packHalf2x16 rounds to nearest even. Vulkan does not promise that; NVIDIA's driver does it."""


class Port(Part):
    """An input or an output: dense, row-major and little-endian."""

    name: str
    dtype: Name
    shape: tuple[Count, ...]


class Buffer(Part):
    name: str
    size: Count
    file: FileName | None = None
    """Its contents. Without a file, it may start as anything."""


class Image(Part):
    """It has optimal tiling, and stays in the layout GENERAL."""

    format: Name
    dimensions: Literal[1, 2, 3]
    arrayed: bool
    extent: Grid
    layers: Count
    levels: Count
    usage: tuple[Literal["SAMPLED", "STORAGE", "TRANSFER_SRC", "TRANSFER_DST"], ...]

    def extent_at(self, level: int) -> Grid:
        width, height, depth = (max(side >> level, 1) for side in self.extent)
        return width, height, depth


class Sampler(Part):
    """Its coordinates are normalized, and its level of detail is not clamped."""

    filter: Filter
    mipmap_mode: Filter
    address_mode: Literal["CLAMP_TO_BORDER", "CLAMP_TO_EDGE", "REPEAT", "MIRRORED_REPEAT"]
    border_color: Literal["FLOAT_TRANSPARENT_BLACK", "INT_TRANSPARENT_BLACK"]


class Range(Part):
    buffer: Count
    offset: Count = 0
    size: Count
    format: Name | None = None
    """Of its texels, for a texel buffer."""
    exact: bool = True
    """If not, a test may widen the range into a guard band after the buffer."""


class View(Part):
    """Of all layers of an image."""

    image: Count
    first_level: Count = 0
    level_count: Count = 1


class Descriptor(Part):
    """It has those of `range`, `view` and `sampler` that its type needs."""

    binding: Count
    element: Count = 0
    type: DescriptorType
    range: Range | None = None
    view: View | None = None
    sampler: Sampler | None = None


class Set(Part):
    layout: Count
    descriptors: tuple[Descriptor, ...]


class LayoutBinding(Part):
    binding: Count
    type: DescriptorType
    count: Count = 1


class Pipeline(Part):
    module: FileName
    """SPIR-V whose specialization constants have their values already."""
    entry: str
    set_layouts: tuple[Count, ...] = ()
    push_bytes: Annotated[int, Field(ge=0, le=MOST_PUSH_BYTES)] = 0
    subgroup_size: Count | None = None
    """The requiredSubgroupSize."""
    full_subgroups: bool = False
    local_size: Grid
    """The module has this and `shared_bytes` already, so a loader needs neither."""
    shared_bytes: Count


class Address(Part):
    """The device address of a buffer plus an offset, for the eight bytes that start `at` a place."""

    at: Count
    buffer: Count
    offset: int = 0


class Dispatch(Part):
    do: Literal["dispatch"]
    pipeline: Count
    sets: tuple[Count, ...] = ()
    push: Annotated[str, Field(pattern=r"^([0-9a-f]{8})*$", max_length=2 * MOST_PUSH_BYTES)] = ""
    """The push constants, two hexadecimal digits a byte."""
    addresses: tuple[Address, ...] = ()
    """They go into the push constants."""
    groups: Grid
    load: Annotated[float, Field(ge=0)] = 0.0
    """Its estimated work. Dispatches whose loads sum to 1 at most are short enough for one submission."""


class Barrier(Part):
    """Later commands wait for all earlier ones, and see what they wrote."""

    do: Literal["barrier"]


class Copy(Part):
    """From the start of one buffer to the start of another."""

    do: Literal["copy"]
    source: Count
    target: Count
    size: Count


class WriteAddress(Part):
    do: Literal["write_address"]
    target: Count
    address: Address


class ImageCopy(Part):
    """Between one level of all layers of an image and a whole buffer."""

    do: Literal["copy_to_image", "copy_from_image"]
    buffer: Count
    image: Count
    level: Count = 0


Command = Dispatch | Barrier | Copy | WriteAddress | ImageCopy


class Probe(Part):
    """A dispatch that finds out what Vulkan has no query for, such as the layout of fragments."""

    expects: str
    """In words, what the device has if the buffer has this checksum after the dispatch."""
    dispatch: Dispatch
    buffer: Count
    crc32: Crc32


class Check(Part):
    """Numbers in an output. One is right in [low, high], with -0 below +0, or if its flags allow it."""

    name: str
    output: Count
    dtype: Name
    """Also of `low` and `high`. A complex number counts as two floats, and a bool as a uint8."""
    places: FileName | None = None
    """The offset in bytes of each, as a uint64. Without it, they lie one after the other."""
    mask: Count | None = None
    """The bits of each that count, for a channel of a packed format."""
    low: FileName
    high: FileName
    flags: FileName
    """A byte for each. Bit 0 allows NaN, and bit 1 either infinity."""
    want: FileName | None = None
    """The right values in float64, if the L2 norm of the finite errors has a limit."""
    norm_limit: float | None = None


class Test(Part):
    inputs: tuple[FileName, ...]
    """The contents of each input."""
    checks: Annotated[tuple[Check, ...], Field(min_length=1)]
    crc32s: tuple[Crc32 | None, ...]
    """Of each output on the device that the Plan was made for, or null if that is not known."""


class Document(Part):
    """A Plan that vkrun exported."""

    model_config = ConfigDict(title="plan.json")

    format: Literal["vkrun-plan"]
    version: Literal[1]
    checksum: Crc32
    """Of all other keys, as JSON with sorted keys, no spaces and only ASCII."""
    name: str
    made_by: str
    made_for: str
    requires: Requirements
    inputs: tuple[Port, ...]
    outputs: Annotated[tuple[Port, ...], Field(min_length=1)]
    files: dict[FileName, File]
    buffers: tuple[Buffer, ...]
    """First those of the inputs and of the outputs, in their order, which the caller may supply."""
    images: tuple[Image, ...] = ()
    set_layouts: tuple[tuple[LayoutBinding, ...], ...] = ()
    sets: tuple[Set, ...] = ()
    pipelines: tuple[Pipeline, ...]
    probes: tuple[Probe, ...] = ()
    commands: tuple[Annotated[Command, Field(discriminator="do")], ...]
    """Those of one run."""
    test: Test

    @property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs

    @property
    def dispatches(self) -> list[Dispatch]:
        return [each for each in self.commands if isinstance(each, Dispatch)]


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Document.model_json_schema()}
