"""Images and texel buffers. A store outside an image is dropped, and a load there is poison.

The coordinates are the lane's details. A texel is its results: four channels, as integers or the bits of
doubles, and then their origins.
"""

from vkrun.backends.sim.jit.primitives import below, bits_of, entry, fill, floor, nearest, real_of
from vkrun.backends.sim.jit.records import WORD
from vkrun.backends.sim.runtime.access import (
    COUNT_SHIFT,
    ROBUST_ZEROS,
    TRACKS,
    USE_SHIFT,
    WIDTH_SHIFT,
    read_carefully,
)
from vkrun.backends.sim.runtime.events import make_origin
from vkrun.backends.sim.runtime.floats import SINGLE, decode, encode
from vkrun.backends.sim.runtime.shortcuts import write
from vkrun.backends.sim.runtime.state import Kind, Lane, Texture, Use
from vkrun.backends.sim.runtime.texels import SINT, SRGB, UNORM, decode_channel, encode_channel

ADDRESSING = ("border", "edge", "repeat", "mirror")
_EDGE, _REPEAT, _MIRROR = 1, 2, 3
_FARTHEST = float(1 << 30)
# Where a sample keeps its operands in the lane's data, past what a texel takes, and its sums in the masks.
POINT, LEVEL, SHIFTS, _SUMS = 8, 11, 12, 8


@entry
def level_of(lane: Lane, texture: Texture, level: int) -> Texture:
    """One that the image lacks has no texels."""
    if level == 0:
        return texture
    return texture.smaller[level - 1] if below(level - 1, texture.smaller_count) else lane.launch.no_texture


@entry
def texel_offset(lane: Lane, texture: Texture) -> int:
    """In bytes, or -1 if there is no such texel."""
    texel = 0
    for done in range(texture.axes):
        axis = texture.axes - 1 - done
        if not below(lane.details[axis], texture.sizes[axis]):
            return -1
        texel = texel * texture.sizes[axis] + lane.details[axis]
    return texel * texture.count * texture.width if texture.axes else -1


@entry
def load_texel(lane: Lane, texture: Texture, site: int) -> None:
    if not _fetch(lane, texture, site) and texture.memory.robust != ROBUST_ZEROS:
        origin = make_origin(lane, Kind.STRAY_READ, site)
        origin.memory = texture.memory.number
        for channel in range(4):
            lane.results[4 + channel] = origin.address


@entry
def store_texel(lane: Lane, texture: Texture, site: int) -> None:
    offset = texel_offset(lane, texture)
    if offset < 0:
        return
    fill(lane.data.address, 0, 2 * WORD)
    fill(lane.masks.address, 0, 4 * WORD)
    for channel in range(texture.channels):
        start, bits = texture.starts[channel], texture.bits[channel]
        field = encode_channel(lane.results[channel], bits, _numeric(texture, channel))
        lane.data[start >> 6] |= (field & (1 << bits) - 1) << (start & 63)
        if lane.results[4 + channel]:
            element = start // (8 * texture.width)
            lane.masks[element], lane.origins[element] = -1, lane.results[4 + channel]
    write(lane, texture.memory, offset, _access(texture, site, Use.WRITE), 0)


@entry
def sample(lane: Lane, texture: Texture, sampler: Texture, site: int, gathered: int) -> None:
    """Unless `gathered` is -1, that channel of each of the four texels that a linear filter would blend."""
    fill(lane.masks.address + _SUMS * WORD, 0, 8 * WORD)
    depth = min(max(real_of(lane.data[LEVEL]), 0.0), float(texture.smaller_count))
    level, share = int(floor(depth)), depth - floor(depth)
    if not sampler.blends_levels:
        level, share = level + (share > 0.5), 0.0
    _sample_level(lane, level_of(lane, texture, level), sampler, site, gathered, 1.0 - share)
    if share > 0.0:
        _sample_level(lane, level_of(lane, texture, level + 1), sampler, site, gathered, share)
    for at in range(8):
        lane.results[at] = lane.masks[_SUMS + at]


def _sample_level(
    lane: Lane, texture: Texture, sampler: Texture, site: int, gathered: int, share: float
) -> None:
    axes, linear = texture.axes - texture.arrayed, sampler.linear != 0 or gathered >= 0
    if texture.arrayed:
        layer = int(nearest(real_of(lane.data[POINT + axes])))
        lane.details[axes] = min(max(layer, 0), texture.sizes[axes] - 1)
    for corner in range(1 << axes if linear else 1):
        weight = share
        for axis in range(axes):
            weight *= _tap(lane, texture, sampler, axis, corner >> axis & 1 if linear else -1)
        if weight != 0.0 or gathered >= 0:
            _fetch(lane, texture, site)
            for channel in range(4):
                bits, origin, at = lane.results[channel], lane.results[4 + channel], _SUMS + channel
                if gathered >= 0:
                    at = _SUMS + (0x1023 >> 4 * corner & 3)  # from the last row's first, against the clock
                elif weight != 1.0:
                    bits = bits_of(real_of(lane.masks[at]) + weight * real_of(bits))
                if gathered < 0 or channel == gathered:
                    lane.masks[at], lane.masks[at + 4] = bits, max(lane.masks[at + 4], origin)


def _tap(lane: Lane, texture: Texture, sampler: Texture, axis: int, side: int) -> float:
    """Set one coordinate, and give its weight. `side` is -1 for the nearest texel."""
    size = max(texture.sizes[axis], 1)
    scale = float(size if sampler.normalized else 1)
    scaled = decode(encode(real_of(lane.data[POINT + axis]) * scale, SINGLE), SINGLE)
    position = min(max(scaled, -_FARTHEST), _FARTHEST) + float(lane.data[SHIFTS + axis])
    position -= 0.0 if side < 0 else 0.5
    at = int(floor(position)) + max(side, 0)
    if sampler.addressing == _EDGE:
        at = min(max(at, 0), size - 1)
    elif sampler.addressing == _REPEAT:
        at = (at + (size << 32)) % size
    elif sampler.addressing == _MIRROR:
        at = (at + (size << 32)) % (2 * size)
        at = min(at, 2 * size - 1 - at)
    lane.details[axis], share = at, position - floor(position)
    return 1.0 if side < 0 else share if side else 1.0 - share


def _fetch(lane: Lane, texture: Texture, site: int) -> bool:
    """Whether the texel exists. If not, it is the border's."""
    offset = texel_offset(lane, texture)
    fill(lane.results.address, 0, 8 * WORD)
    if texture.channels < 4:
        lane.results[3] = 1 if texture.numeric <= SINT else bits_of(1.0)
    if offset < 0:
        return False
    read_carefully(lane, texture.memory, offset, _access(texture, site, Use.READ), 0)
    for channel in range(texture.channels):
        start, bits = texture.starts[channel], texture.bits[channel]
        field = lane.data[start >> 6] >> (start & 63) & (1 << bits) - 1
        lane.results[channel] = decode_channel(field, bits, _numeric(texture, channel))
        lane.results[4 + channel] = lane.origins[start // (8 * texture.width)]
    return True


def _numeric(texture: Texture, channel: int) -> int:
    return UNORM if texture.numeric == SRGB and channel == 3 else texture.numeric


def _access(texture: Texture, site: int, use: int) -> int:
    return site | texture.width << WIDTH_SHIFT | texture.count << COUNT_SHIFT | use << USE_SHIFT | TRACKS
