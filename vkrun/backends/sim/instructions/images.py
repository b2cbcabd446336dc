"""Images and texel buffers, of one level. A store outside an image is dropped; a load there is in doubt."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from vkrun.backends.sim.access import Port
from vkrun.backends.sim.checks.event import Use
from vkrun.backends.sim.code import Instruction, Unmodelled
from vkrun.backends.sim.instructions.composites import select
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.memory import Memory
from vkrun.backends.sim.naming import Path
from vkrun.backends.sim.values import Pointer, Scalar, Suspect, Value, components, data_of, inherit
from vkrun.ir.plan import Sampler

_LEVEL, _CONSTANT_OFFSET, _OFFSET = 0x2, 0x8, 0x10
_WITHOUT_EFFECT = 0x7F00  # of the memory model, and sign extension, which the texels' type settles
_GATHERED = ((0, 1), (1, 1), (1, 0), (0, 0))  # the column and the row of each
Taps = Sequence[tuple[Scalar, Scalar]]  # coordinates of texels, with their weights


@dataclass(frozen=True, eq=False)
class Texture:
    """An image, a sampler, or both."""

    sampler: Sampler | None
    memory: Memory | None = None
    sizes: tuple[int, ...] = ()  # the width first, and any layers last
    channels: int = 0
    dtype: np.dtype = np.dtype(np.uint8)  # noqa: RUF009
    arrayed: bool = False

    def locate(self, point: Sequence[Scalar]) -> tuple[Pointer, Scalar]:
        """A pointer to the texel, and whether it exists."""
        texel, inside = np.int64(0), np.True_
        for coordinate, size in reversed(list(zip(point, self.sizes, strict=False))):
            texel, inside = texel * size + coordinate, inside & (coordinate >= 0) & (coordinate < size)
        return Pointer(self.memory, texel * self.channels * self.dtype.itemsize, void=~inside), inside

    @property
    def within(self) -> Scalar:
        return np.arange(self.channels)[:, None] * self.dtype.itemsize


@dataclass(frozen=True)
class _TexelName:
    image: Path
    point: Sequence[Scalar]

    def at(self, lane: int) -> str:
        coordinates = ", ".join(str(each[lane] if each.ndim else each) for each in self.point)
        return f"texel ({coordinates}) of {self.image.at(lane)}"

    def exceeded(self, lane: int) -> int | None:
        return None


def _offsets(instruction: Instruction, first: int) -> list[int]:
    """The operand that shifts the coordinates, if there is one. Those from `first` on are optional."""
    flags, *operands = instruction.operands[first:] or (0,)
    if flags & ~(_LEVEL | _CONSTANT_OFFSET | _OFFSET | _WITHOUT_EFFECT):
        raise Unmodelled(instruction, f"with the image operands {flags:#x}")
    return [operands[bool(flags & _LEVEL)]] if flags & (_CONSTANT_OFFSET | _OFFSET) else []


def _coordinates(machine: Machine, instruction: Instruction, point: Value) -> list[Scalar]:
    for each in components(point):
        if type(each) is Suspect:
            machine.checks.doubts.use(each, machine.active, instruction.site, "is a coordinate")
    return [data_of(each) for each in components(point)]


def _whole_coordinates(
    machine: Machine, instruction: Instruction, point: Value, shift: Value = ()
) -> list[Scalar]:
    whole = [each.astype(np.int32).astype(np.int64) for each in _coordinates(machine, instruction, point)]
    shifts = _coordinates(machine, instruction, shift)
    return [each + by for each, by in itertools.zip_longest(whole, shifts, fillvalue=0)]


def _port(machine: Machine, instruction: Instruction, use: Use, point: Sequence[Scalar]) -> Port:
    return Port(machine, instruction, use, lambda: _TexelName(Path(machine, instruction.operands[0]), point))


def _texel(
    machine: Machine, instruction: Instruction, texture: Texture, point: Sequence[Scalar]
) -> tuple[Value, Scalar]:
    """Its channels, as the result has them, and whether it exists."""
    result, (pointer, inside) = machine.types[instruction.type_id], texture.locate(point)
    stored = _port(machine, instruction, Use.READ, point).read(pointer, texture.dtype, texture.within)
    channels = [inherit(data_of(each).astype(result.dtype), [each]) for each in stored]
    channels += [result.dtype.type(missing) for missing in (0, 0, 0, 1)[len(channels) :]]
    return tuple(channels[: result.count or 1]), inside


def _fetch(machine: Machine, instruction: Instruction) -> Step:
    def fetch(point: list[Scalar], texture: Texture) -> Value:
        texel, inside = _texel(machine, instruction, texture, point)
        if outside := machine.active.where(~inside):
            name = _TexelName(Path(machine, instruction.operands[0]), point[: len(texture.sizes)])
            mark = machine.checks.bounds.outside_image(instruction.site, outside, name, texture.sizes)
            texel = tuple(inherit(channel, [mark]) for channel in texel)
        return texel if machine.types[instruction.type_id].is_composite else texel[0]

    def apply(image: Value, *point: Value) -> Value:
        return machine.for_each(image, partial(fetch, _whole_coordinates(machine, instruction, *point)))

    return machine.assign(instruction, apply, [*instruction.operands[:2], *_offsets(instruction, 2)])


def _write(machine: Machine, instruction: Instruction) -> Step:
    def write(point: list[Scalar], texel: Value, texture: Texture) -> None:
        channels = components(texel)[: texture.channels]
        stored = [inherit(data_of(each).astype(texture.dtype), [each]) for each in channels]
        port = _port(machine, instruction, Use.WRITE, point)
        port.write(texture.locate(point)[0], texture.dtype, texture.within[: len(stored)], stored)

    def apply(image: Value, point: Value, texel: Value, *shift: Value) -> None:
        machine.for_each(
            image, partial(write, _whole_coordinates(machine, instruction, point, *shift), texel)
        )

    return machine.assign(instruction, apply, [*instruction.operands[:3], *_offsets(instruction, 3)])


def _taps(coordinate: Scalar, size: int, shift: Scalar, sampler: Sampler) -> Taps:
    """Along one axis: each texel that counts, with its weight."""
    position = np.clip(np.nan_to_num(coordinate.astype(np.float32) * size), -(2**30), 2**30) + shift
    if sampler.filter == "nearest":
        taps = [(np.floor(position), np.float32(1))]
    else:
        first = np.floor(position - 0.5)
        taps = [(first, first + 1.5 - position), (first + 1, position - 0.5 - first)]
    wrap = {
        "edge": lambda at: np.clip(at, 0, size - 1),
        "repeat": lambda at: at % size,
        "border": lambda at: at,
    }
    return [(wrap[sampler.address](at.astype(np.int64)), weight) for at, weight in taps]


def _footprint(texture: Texture, sampler: Sampler, point: list[Scalar], shifts: list[Scalar]) -> list[Taps]:
    """For each axis."""
    sizes = texture.sizes[: len(texture.sizes) - texture.arrayed]
    axes = [_taps(*each, sampler) for each in zip(point, sizes, [*shifts, 0, 0, 0], strict=False)]
    if texture.arrayed:
        layer = np.clip(np.rint(point[len(sizes)]).astype(np.int64), 0, texture.sizes[-1] - 1)
        axes.append([(layer, np.float32(1))])
    return axes


def _bordered(
    machine: Machine, instruction: Instruction, texture: Texture, taps: Taps, counts: Scalar
) -> Value:
    """The texel at one tap of each axis, or the border where there is none or it does not count."""
    number = machine.types[instruction.type_id].dtype.type
    border = tuple(number(n == 3 and texture.channels < 4) for n in range(4))
    texel, inside = _texel(machine, instruction, texture, [at for at, _ in taps])
    return select(machine, inside & counts, texel, border)


def _sample(machine: Machine, instruction: Instruction) -> Step:
    def sample(point: list[Scalar], shifts: list[Scalar], texture: Texture) -> Value:
        texels, weights = [], []
        for taps in itertools.product(*_footprint(texture, texture.sampler or Sampler(), point, shifts)):
            weights.append(math.prod(weight for _, weight in taps))
            texels.append(_bordered(machine, instruction, texture, taps, weights[-1] != 0))
        if len(texels) == 1:
            return texels[0]
        return tuple(_weighted(each, weights) for each in zip(*texels, strict=True))

    return _sampling(machine, instruction, sample, _offsets(instruction, 2))


def _gather(machine: Machine, instruction: Instruction) -> Step:
    """One channel of the four texels that a linear filter would blend."""
    channel = machine.integer(instruction.operands[2])

    def gather(point: list[Scalar], shifts: list[Scalar], texture: Texture) -> Value:
        sampler = replace(texture.sampler or Sampler(), filter="linear")
        columns, rows, *layers = _footprint(texture, sampler, point, shifts)
        corners = ([columns[i], rows[j], *(layer[0] for layer in layers)] for i, j in _GATHERED)
        return tuple(_bordered(machine, instruction, texture, taps, np.True_)[channel] for taps in corners)

    return _sampling(machine, instruction, gather, _offsets(instruction, 3))


def _sampling(
    machine: Machine, instruction: Instruction, function: Callable[..., Value], offsets: list[int]
) -> Step:
    def apply(image: Value, point: Value, shift: Value = ()) -> Value:
        coordinates, shifts = (_coordinates(machine, instruction, each) for each in (point, shift))
        return machine.for_each(image, partial(function, coordinates, shifts))

    return machine.assign(instruction, apply, [*instruction.operands[:2], *offsets])


def _weighted(channels: Sequence[Scalar], weights: Sequence[Scalar]) -> Scalar:
    total = reduce(np.add, (data_of(each) * weight for each, weight in zip(channels, weights, strict=True)))
    return inherit(total.astype(data_of(channels[0]).dtype), channels)


def _combine(machine: Machine, instruction: Instruction) -> Step:
    def combine(images: Value, samplers: Value) -> Value:
        return machine.for_each(
            images,
            lambda image: machine.for_each(samplers, lambda each: replace(image, sampler=each.sampler)),
        )

    return machine.assign(instruction, combine)


def _size(machine: Machine, instruction: Instruction) -> Step:
    result = machine.types[instruction.type_id]

    def size(texture: Texture) -> Value:
        return result.assemble(map(result.dtype.type, texture.sizes))

    return machine.assign(instruction, lambda image: machine.for_each(image, size), instruction.operands[:1])


def _texel_pointer(machine: Machine, instruction: Instruction) -> Step:
    def locate(image: Value, point: Value) -> Value:
        whole = _whole_coordinates(machine, instruction, point)
        return machine.for_each(image, lambda texture: texture.locate(whole)[0])

    return machine.assign(instruction, locate, instruction.operands[:2])


TABLE: dict[str, Handler] = {
    **dict.fromkeys(("OpImageRead", "OpImageFetch"), _fetch),
    "OpImageWrite": _write,
    "OpImageSampleExplicitLod": _sample,
    "OpImageGather": _gather,
    "OpSampledImage": _combine,
    "OpImage": lambda machine, instruction: machine.assign(instruction, lambda image: image),
    **dict.fromkeys(("OpImageQuerySize", "OpImageQuerySizeLod"), _size),
    "OpImageQueryLevels": lambda machine, each: machine.assign(
        each, lambda _: machine.types[each.type_id].dtype.type(1)
    ),
    "OpImageTexelPointer": _texel_pointer,
}
