"""A Plan is the work for a device as plain data; Limits are what that device can do."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from vkrun.ir.dtypes import type_of

Array = NDArray[Any]
Grid = tuple[int, int, int]

ALIGNMENT = 256  # of every slot: the most that any device asks of a descriptor's offset


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


def round_up(number: int, multiple: int) -> int:
    return ceil_div(number, multiple) * multiple


@dataclass(frozen=True)
class Spec:
    """The shape and NumPy type name of a dense, row-major tensor."""

    shape: tuple[int, ...]
    dtype: str

    @classmethod
    def of(cls, array: Array) -> Self:
        return cls(array.shape, array.dtype.name)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return type_of(self.dtype).itemsize

    @cached_property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        return tuple(math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))


class Role(StrEnum):
    INPUT = "input"
    OUTPUT = "output"
    SCRATCH = "scratch"
    PREPARED = "prepared"  # written by the preparation, once for each set of weights


@dataclass(frozen=True)
class Image:
    """A slot's shape is then [layers, depth, height, width, channels], less the axes that the image lacks."""

    dimensions: int  # 1 to 3
    arrayed: bool = False

    def __str__(self) -> str:
        return f"{self.dimensions}D{' array' * self.arrayed}"

    def layers(self, spec: Spec) -> int:
        return spec.shape[0] if self.arrayed else 1

    def extent(self, spec: Spec) -> Grid:
        """The width, the height and the depth."""
        depth, height, width = (1, 1, *spec.shape[self.arrayed : -1])[-3:]
        return width, height, depth


@dataclass(frozen=True)
class Sampler:
    filter: str = "nearest"  # or "linear"
    address: str = "border"  # of zeros; or "edge", "repeat" or "mirror"
    mip_filter: str = "nearest"  # or "linear"
    normalized: bool = True  # else coordinates count texels. Only the simulator takes that, for `watch`

    @property
    def blends(self) -> bool:
        return "linear" in (self.filter, self.mip_filter)


class Descriptor(StrEnum):
    STORAGE_BUFFER = "storage buffer"
    UNIFORM_BUFFER = "uniform buffer"
    STORAGE_IMAGE = "storage image"
    SAMPLED_IMAGE = "sampled image"
    COMBINED_IMAGE_SAMPLER = "combined image sampler"
    SAMPLER = "sampler"
    STORAGE_TEXEL_BUFFER = "storage texel buffer"  # its slot is a buffer of [width, channels]
    UNIFORM_TEXEL_BUFFER = "uniform texel buffer"

    @property
    def is_image(self) -> bool:
        return self in (self.STORAGE_IMAGE, self.SAMPLED_IMAGE, self.COMBINED_IMAGE_SAMPLER)

    @property
    def is_texel_buffer(self) -> bool:
        return self in (self.STORAGE_TEXEL_BUFFER, self.UNIFORM_TEXEL_BUFFER)

    @property
    def has_texels(self) -> bool:
        return self.is_image or self.is_texel_buffer

    @property
    def has_sampler(self) -> bool:
        return self in (self.SAMPLER, self.COMBINED_IMAGE_SAMPLER)


class Place(NamedTuple):
    """Where a slot lies in the memory that a Plan's scratch shares."""

    arena: int
    offset: int  # in bytes


class Address(NamedTuple):
    """Eight bytes of a slot that are overwritten with an address before the first dispatch."""

    at: int
    slot: str  # whose address it is
    offset: int = 0  # in bytes, into that slot


@dataclass(frozen=True)
class Slot:
    """A buffer or an image that a Plan names. It gets memory only at execution."""

    role: Role
    spec: Spec
    starts_as: str | None = None  # for work in place: the input that is copied in first
    image: Image | None = None
    place: Place | None = None  # None: it has memory of its own
    format: str | None = None  # of its texels, by its name in `formats`. None: the spec's plain numbers
    addresses: tuple[Address, ...] = ()


@dataclass(frozen=True)
class Module:
    """One entry point of a SPIR-V module."""

    name: str
    code: bytes = field(repr=False)
    features: frozenset[str] = frozenset()  # as Limits.features spells them
    entry: str = "main"

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.code + self.entry.encode()).hexdigest()


@dataclass(frozen=True)
class Binding:
    """One descriptor: a slot by name, or fixed bytes (a uniform block, a dummy)."""

    set: int
    binding: int
    source: str | bytes
    kind: Descriptor = Descriptor.STORAGE_BUFFER
    exact: bool = False  # the shader asks for its length, so the range must leave out the guard band
    element: int = 0  # in an array of descriptors
    sampler: Sampler | None = None
    addresses: tuple[
        tuple[int, str], ...
    ] = ()  # (offset in the bytes, the slot whose address is added there)
    offset: int = 0  # in bytes, into the slot
    size: int | None = None  # None: to the slot's end
    mips: tuple[str, ...] = ()  # the slots that hold a sampled image's levels after the first

    @property
    def slots(self) -> list[str]:
        """Those that a shader can reach through it."""
        if isinstance(self.source, str):
            return [self.source, *self.mips]
        return [name for _, name in self.addresses]

    def range(self, source_bytes: int) -> int:
        """The bytes that the descriptor covers."""
        return source_bytes - self.offset if self.size is None else self.size

    def sampled(self, beside: Iterable["Binding"]) -> list["Binding"]:
        """The images that its sampler may meet. One that stands by itself may meet any sampled image."""
        if self.kind is Descriptor.SAMPLER:
            return [other for other in beside if other.kind is Descriptor.SAMPLED_IMAGE]
        return [self] if self.sampler else []


@dataclass(frozen=True)
class Dispatch:
    module: Module
    groups: Grid
    local_size: Grid  # after specialization, like shared_bytes
    constants: tuple[tuple[int, bytes], ...] = ()  # (constant id, value)
    bindings: tuple[Binding, ...] = ()
    push: bytes = b""
    addresses: tuple[tuple[int, str], ...] = ()  # (offset in push, the slot whose address is added there)
    shared_bytes: int = 0
    subgroup_size: int | None = None  # required of the pipeline
    load: float = 0.0  # its estimated work, as a share of what one submission may hold
    barrier: bool = True  # it waits for all earlier dispatches, and sees what they wrote


@dataclass(frozen=True)
class Spread:
    """How a `math: fast` kernel errs.

    It mixes into each output the rounding errors of inputs up to `reach` taps outside the window, and
    errs at most `growth` times as much as a plain sum of the largest such products would.
    """

    reach: int
    growth: float


@dataclass(frozen=True)
class Plan:
    """Dispatches start in order. Those with no barrier between them may overlap."""

    kernel: str
    slots: Mapping[str, Slot]
    steps: tuple[Dispatch, ...]
    preparation: tuple[Dispatch, ...] = ()  # depends on the weights alone
    spread: Spread | None = None  # None: plain sums of plain products

    def named(self, role: Role) -> dict[str, Slot]:
        return {name: slot for name, slot in self.slots.items() if slot.role is role}

    @property
    def nbytes(self) -> int:
        """All the memory that it needs."""
        return sum(self.arenas) + sum(slot.spec.nbytes for slot in self.slots.values() if not slot.place)

    @property
    def arenas(self) -> list[int]:
        """The bytes of each block of shared memory."""
        sizes: dict[int, int] = {}
        for slot in self.slots.values():
            if place := slot.place:
                sizes[place.arena] = max(sizes.get(place.arena, 0), place.offset + slot.spec.nbytes)
        return [sizes[arena] for arena in sorted(sizes)]


@dataclass(frozen=True)
class MatrixShape:
    """A subgroup's cooperative product: [rows, depth] times [depth, columns]. Vulkan says M, N and K."""

    rows: int
    columns: int
    depth: int
    operand_type: str  # of both factors, by its name in the table of types
    sum_type: str


@dataclass(frozen=True)
class Limits:
    """What a device can do. The defaults are the least that Vulkan allows."""

    # The names of Vulkan's feature flags ("shaderFloat16"), float-control properties
    # ("shaderRoundingModeRTEFloat16"), subgroup operations ("VK_SUBGROUP_FEATURE_VOTE_BIT"),
    # extensions ("VK_KHR_cooperative_matrix") and versions ("VK_VERSION_1_3") that are on.
    features: frozenset[str] = frozenset()
    groups: Grid = (65535, 65535, 65535)
    local_size: Grid = (128, 128, 64)
    invocations: int = 128
    shared_bytes: int = 16384
    push_bytes: int = 128
    descriptor_sets: int = 4
    storage_buffers: int = 4
    storage_range: int = 2**27
    uniform_buffers: int = 12
    uniform_range: int = 16384
    storage_images: int = 4  # with the storage texel buffers
    sampled_images: int = 16  # with the uniform texel buffers
    samplers: int = 16
    image_sides: Grid = (4096, 4096, 256)  # the longest side of an image of 1, 2 and 3 dimensions
    image_layers: int = 256
    buffer_texels: int = 65536
    storage_alignment: int = ALIGNMENT  # of a descriptor's offset
    uniform_alignment: int = ALIGNMENT
    texel_alignment: int = ALIGNMENT
    allocation_bytes: int = 2**30
    subgroup_size: int = 1
    subgroup_sizes: tuple[int, ...] = ()  # those that a dispatch may ask for
    workgroup_subgroups: int | None = None  # the most in a workgroup, where their size is required
    fragment: int | None = None  # the side of a square float16 cooperative matrix that sums in float32
    cores: int = 1  # multiprocessors, or compute units
    cpu: bool = False
    loop_passes: int | None = None  # the passes that all loops of one invocation may make together
    matrix_shapes: tuple[MatrixShape, ...] = ()
    mma_order: bool = False  # a probe found the elements of 16x16x16 fragments in the lanes of NVIDIA's mma
    packs_to_nearest: bool = False  # packHalf2x16 is known to round to nearest even
    registers: int = 255  # the 32-bit values that an invocation can hold before it spills
    cache_bytes: int = 0  # what the last cache keeps for all cores, where that is known to be much
