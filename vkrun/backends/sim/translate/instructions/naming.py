"""What a pointer points to, in the words of the source: `tile[3][lane].x`, with the invocation's indices."""

from collections.abc import Sequence

from vkrun.backends.sim.jit.builder import Value
from vkrun.backends.sim.runtime.state import MOST_DETAILS
from vkrun.backends.sim.sites import Name
from vkrun.backends.sim.translate.context import Context
from vkrun.backends.sim.translate.types import Form, Type
from vkrun.spirv.code import Instruction

Part = str | tuple[Value, int | None]  # text, or an index with the length of its array
_TRANSPARENT = ("OpLoad", "OpBitcast", "OpCopyObject", "OpImage", "OpSampledImage")


def name_of(t: Context, pointer: int) -> tuple[Name, list[Value]]:
    """With the indices that are not constants. Code that tracks no poison reports nothing, so needs none."""
    return _name(_parts(t, pointer)) if t.tracks else (Name(), [])


def name_texel(t: Context, image: int, point: Sequence[Value]) -> Name:
    return _name(_texel(t, image, point) if t.tracks else [], constants=False)[0]


def plain_name(t: Context, pointer: int) -> str:
    """With "..." for each index that is not a constant."""
    return (
        name_of(t, pointer)[0].template.format(*["..."] * MOST_DETAILS).lstrip(".") or "an unnamed variable"
    )


def chain_of(t: Context, chain: Instruction) -> tuple[Type, int, list[int]]:
    """The type that an access chain starts in, its base, and its indices."""
    if chain.name.startswith("OpUntyped"):
        return t.types[chain.operands[0]], chain.operands[1], list(chain.operands[2:])
    return t.types[t.type_of(chain.operands[0]).pointee], chain.operands[0], list(chain.operands[1:])


def _name(parts: Sequence[Part], constants: bool = True) -> tuple[Name, list[Value]]:
    template, indices, lengths, exceeded = "", list[Value](), [], None
    for part in parts:
        if isinstance(part, str):
            template += part.replace("{", "{{").replace("}", "}}")
        elif constants and part[0].constant is not None:
            template += str(part[0].signed_constant)
            exceeded = exceeded or (part[1] if part[1] and part[0].constant >= part[1] else None)
        elif len(indices) < MOST_DETAILS:
            template += f"{{{len(indices)}}}"
            indices.append(part[0])
            lengths.append(part[1])
        else:
            template += "..."
    return Name(template, tuple(lengths), exceeded), indices


def _texel(t: Context, image: int, point: Sequence[Value]) -> list[Part]:
    coordinates: list[Part] = [part for each in point for part in (", ", (each, None))]
    return ["texel (", *coordinates[1:], f") of {plain_name(t, image)}"]


def _parts(t: Context, pointer: int) -> list[Part]:
    definition = t.code.definitions[pointer]
    if name := t.code.binary.names.get(pointer):
        return [name]
    if definition.name in _TRANSPARENT:
        return _parts(t, definition.operands[0])
    if definition.name == "OpImageTexelPointer":
        point = t.value(definition.operands[1])
        return _texel(
            t,
            definition.operands[0],
            [each.data for each in (point if isinstance(point, tuple) else [point])],
        )
    if "AccessChain" not in definition.name:
        return []
    held, base, indices = chain_of(t, definition)
    parts = _parts(t, base)
    if "Ptr" in definition.name:
        parts += ["[", (t.value(indices.pop(0)).data, None), "]"]
    for index in indices:
        if held.form is Form.STRUCT:
            parts.append(f".{held.names[t.integer(index)]}")
            held = held.members[t.integer(index)]
        else:
            parts += ["[", (t.value(index).data, held.count), "]"]
            held = held.element
    return parts
