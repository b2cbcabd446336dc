"""Images and texel buffers. The run-time library does the work, so that the code fits any format."""

import itertools
from collections.abc import Sequence

from vkrun.backends.sim.jit.builder import DOUBLE, LONG, POINTER, Value
from vkrun.backends.sim.jit.records import WORD, fields_of
from vkrun.backends.sim.runtime import images
from vkrun.backends.sim.runtime.access import VOID
from vkrun.backends.sim.runtime.state import Texture, Use
from vkrun.backends.sim.sites import Unmodelled
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.naming import name_texel
from vkrun.backends.sim.translate.instructions.ports import coherence, note_use
from vkrun.backends.sim.translate.values import ANY_IMAGE, Pointer, Result, Scalar, components, origin_of
from vkrun.spirv.binary import Decoration
from vkrun.spirv.code import Instruction

# The image operands that take an operand, in its order, and those of the memory model and of sign extension.
_LEVEL, _CONSTANT_OFFSET, _OFFSET, _MAKE_AVAILABLE, _MAKE_VISIBLE = 0x2, 0x8, 0x10, 0x100, 0x200
_TAKING = (_LEVEL, _CONSTANT_OFFSET, _OFFSET, _MAKE_AVAILABLE, _MAKE_VISIBLE)
_NON_PRIVATE, _PLAIN_FLAGS = 0x400, 0x7C00


def _textures(t: Context, handle: int) -> list[Value]:
    """Of the image, and of the sampler."""
    parts = [each.data for each in t.value(handle)]
    if any(each.type != POINTER for each in parts):
        raise ValueError("the operand is no image")
    return [each.cast("ptrtoint", LONG) for each in parts]


def _options(instruction: Instruction, first: int) -> tuple[int, dict[int, int]]:
    """The flags at that position, with the operand of each that takes one."""
    flags, *operands = instruction.operands[first:] or (0,)
    if flags & ~(sum(_TAKING) | _PLAIN_FLAGS):
        raise Unmodelled(instruction, f"with the image operands {flags:#x}")
    return flags, dict(zip((flag for flag in _TAKING if flags & flag), operands, strict=True))


def _coordinates(t: Context, operand: int | None) -> list[Value]:
    point = components(t.value(operand))[:3] if operand else ()
    for each in point:
        t.use(each, "is a coordinate")
    return [each.data for each in point]


def _level(t: Context, image: int, level: int | None) -> Value:
    texture, numbers = _textures(t, image)[0], _coordinates(t, level)
    return t.call(images.level_of, t.lane, texture, numbers[0].resize(LONG)) if numbers else texture


def _shifts(t: Context, options: dict[int, int]) -> list[Value]:
    shifts = _coordinates(t, options.get(_OFFSET) or options.get(_CONSTANT_OFFSET))
    return [each.resize(LONG, signed=True) for each in shifts]


def _aim(t: Context, point: int, options: dict[int, int]) -> list[Value]:
    """Leave the coordinates of a texel for the library."""
    pairs = itertools.zip_longest(_coordinates(t, point), _shifts(t, options), fillvalue=t.long(0))
    whole = [each.resize(LONG, signed=True) + by for each, by in pairs]
    for axis, coordinate in enumerate(whole):
        t.put("details", axis, coordinate)
    return whole


def _site(t: Context, instruction: Instruction, use: Use, point: Sequence[Value], first_option: int) -> int:
    (flags, options), source = (
        _options(instruction, first_option),
        t.code.definitions[instruction.operands[0]],
    )
    root = t.code.root(source.operands[0]) if source.name == "OpLoad" else 0
    marks = t.decorations[root]
    is_marked = (
        root not in t.code.binary.variables or Decoration.COHERENT in marks or Decoration.VOLATILE in marks
    )
    scope = options.get(_MAKE_AVAILABLE) or options.get(_MAKE_VISIBLE)
    traits = use | coherence(t, is_marked, bool(flags & _NON_PRIVATE), scope)
    note_use(t, ANY_IMAGE, use, 8)
    return t.site(name=name_texel(t, instruction.operands[0], point), traits=traits, kind="image")


def _texel(t: Context, instruction: Instruction) -> Result:
    """What the library has read."""
    result = t.types[instruction.type_id]

    def channel(n: int) -> Scalar:
        if result.number.is_real:
            data = t.encoded(t.get("results", n, DOUBLE), result.number)
        else:
            data = t.get("results", n).resize(result.number.held_as)
        return Scalar(data, t.get("results", 4 + n) if t.tracks else None)

    return result.assemble(map(channel, range(4)))


def _fetch(t: Context, instruction: Instruction) -> Result:
    options = _options(instruction, 2)[1]
    texture = _level(t, instruction.operands[0], options.get(_LEVEL))
    site = _site(t, instruction, Use.READ, _aim(t, instruction.operands[1], options), 2)
    t.call(images.load_texel, t.lane, texture, site)
    return _texel(t, instruction)


def _write(t: Context, instruction: Instruction) -> None:
    image, point_id, texel = instruction.operands[:3]
    channels, number = (components(t.value(texel)) * 4)[:4], t.type_of(texel).number
    point = _aim(t, point_id, _options(instruction, 3)[1])
    for n, each in enumerate(channels):
        is_real = number.is_real
        t.put(
            "results", n, t.decoded(each.data, number).resize(DOUBLE) if is_real else each.data.resize(LONG)
        )
        t.put("results", 4 + n, origin_of(each))
    site = _site(t, instruction, Use.WRITE, point, 3)
    t.call(images.store_texel, t.lane, _textures(t, image)[0], site)


def _sample(t: Context, instruction: Instruction) -> Result:
    gathers = instruction.name == "OpImageGather"
    point, shifts = (
        _coordinates(t, instruction.operands[1]),
        _shifts(t, _options(instruction, 2 + gathers)[1]),
    )
    number, level = (
        t.type_of(instruction.operands[1]).number,
        _options(instruction, 2 + gathers)[1].get(_LEVEL),
    )
    depth = (
        t.decoded(_coordinates(t, level)[0], t.type_of(level).number).resize(DOUBLE) if level else t.long(0)
    )
    t.put("data", images.LEVEL, depth)
    for axis, coordinate in enumerate(point):
        t.put("data", images.POINT + axis, t.decoded(coordinate, number).resize(DOUBLE))
        t.put("data", images.SHIFTS + axis, shifts[axis] if axis < len(shifts) else t.long(0))
    site, channel = _site(t, instruction, Use.READ, point, 2 + gathers), instruction.operands[2]
    t.call(
        images.sample,
        t.lane,
        *_textures(t, instruction.operands[0]),
        site,
        t.integer(channel) if gathers else -1,
    )
    return _texel(t, instruction)


def _size(t: Context, instruction: Instruction) -> Result:
    image, *level = instruction.operands
    result, texture = t.types[instruction.type_id], _level(t, image, level[0] if level else None)
    sizes = (
        t.builder.load(LONG, texture, fields_of(Texture)["sizes"].offset + WORD * axis) for axis in range(3)
    )
    return result.assemble(Scalar(each.resize(result.number.held_as)) for each in sizes)


def _count_levels(t: Context, instruction: Instruction) -> Scalar:
    texture = _textures(t, instruction.operands[0])[0]
    count = t.builder.load(LONG, texture, fields_of(Texture)["smaller_count"].offset) + 1
    return Scalar(count.resize(t.types[instruction.type_id].number.held_as))


def _texel_pointer(t: Context, instruction: Instruction) -> Pointer:
    _aim(t, instruction.operands[1], {})
    texture = _textures(t, instruction.operands[0])[0]
    offset, held = t.call(images.texel_offset, t.lane, texture), t.types[t.types[instruction.type_id].pointee]
    memory = t.builder.load(LONG, texture, fields_of(Texture)["memory"].offset)
    return Pointer(memory, offset, offset.compare("slt", 0).resize(LONG) * VOID, held, ANY_IMAGE)


TABLE: dict[str, Handler] = {
    **dict.fromkeys(("OpImageRead", "OpImageFetch"), _fetch),
    "OpImageWrite": _write,
    **dict.fromkeys(("OpImageSampleExplicitLod", "OpImageGather"), _sample),
    "OpSampledImage": lambda t, each: (t.value(each.operands[0])[0], t.value(each.operands[1])[1]),
    "OpImage": lambda t, each: t.value(each.operands[0]),
    **dict.fromkeys(("OpImageQuerySize", "OpImageQuerySizeLod"), _size),
    "OpImageQueryLevels": _count_levels,
    "OpImageTexelPointer": _texel_pointer,
}
