"""A module that leaves vkrun: its constants are set in its code, and its needs are spelled out."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PureWindowsPath

from vkrun.spirv.binary import Binary, Decoration, Op, Storage, instructions, to_words
from vkrun.spirv.constants import Constants, PackedConstants
from vkrun.spirv.debug import with_file_names

_HEADER_BYTES = 20
_EXTENSION, _TYPE_COOPERATIVE_MATRIX = 10, 4456
_BFLOAT16_ENCODING = (0,)
_MATRIX_USES = ("A", "B", "accumulator")


def specialized(code: bytes, constants: PackedConstants) -> bytes:
    """With these values as the defaults of its specialization constants, so a pipeline needs to set none."""
    values, spec_ids = dict(constants), {}
    signed: set[int] = set()
    result = bytearray(code)
    at = _HEADER_BYTES
    for opcode, operands in instructions(to_words(code)):
        if opcode == Op.FUNCTION:
            break
        if opcode == Op.DECORATE and operands[1] == Decoration.SPEC_ID and operands[2] in values:
            spec_ids[operands[0]] = operands[2]
        elif opcode == Op.TYPE_INT and operands[2]:
            signed.add(operands[0])
        elif opcode in (Op.SPEC_CONSTANT_TRUE, Op.SPEC_CONSTANT_FALSE) and operands[1] in spec_ids:
            truth = any(values[spec_ids[operands[1]]])
            struct.pack_into("<H", result, at, Op.SPEC_CONSTANT_TRUE if truth else Op.SPEC_CONSTANT_FALSE)
        elif opcode == Op.SPEC_CONSTANT and operands[1] in spec_ids:
            is_signed, size = operands[0] in signed, 4 * len(operands[2:])  # a narrow one is sign-extended
            number = int.from_bytes(values[spec_ids[operands[1]]], "little", signed=is_signed)
            result[at + 12 : at + 12 + size] = number.to_bytes(size, "little", signed=is_signed)
        at += 4 + 4 * len(operands)
    return bytes(result)


@lru_cache(16)
def without_folders(code: bytes) -> bytes:
    """Its line information names each file, but not where that lay."""
    return with_file_names(code, lambda name: PureWindowsPath(name).name)  # which splits at either slash


def extensions(code: bytes) -> Iterator[str]:
    """Of SPIR-V, as "SPV_KHR_non_semantic_info"."""
    for opcode, operands in instructions(to_words(code)):
        if opcode == Op.FUNCTION:
            return
        if opcode == _EXTENSION:
            yield struct.pack(f"<{len(operands)}I", *operands).partition(b"\0")[0].decode(errors="replace")


def zeroes_shared_memory(code: bytes) -> bool:
    """By an initializer, for which there is no capability."""
    variables = (operands for opcode, operands in instructions(to_words(code)) if opcode == Op.VARIABLE)
    return any(operands[2] == Storage.WORKGROUP and len(operands) > 3 for operands in variables)


def matrix_types(code: bytes) -> Iterator[tuple[str, int, int, str]]:
    """The use, the rows, the columns and the element type of each type of cooperative matrix."""
    binary = Binary(code)
    constants = Constants(binary)
    for opcode, operands in instructions(to_words(code)):
        if opcode == _TYPE_COOPERATIVE_MATRIX:
            kind, (width, *more) = binary.types[operands[1]]
            if kind == Op.TYPE_FLOAT:
                name = "bfloat" if tuple(more) == _BFLOAT16_ENCODING else "float"
            else:
                name = "int" if more[0] else "uint"
            rows, columns, use = map(constants.integer, operands[3:6])
            yield _MATRIX_USES[use], rows, columns, f"{name}{width}"
