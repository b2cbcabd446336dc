"""The float controls that GLSL cannot state: of one execution mode, glslang keeps only the last width."""

import struct

from vkrun.spirv.binary import Binary, Op

_FLOAT16 = 9  # the capability
_PRESERVE_SPECIAL_VALUES, _ROUND_TO_EVEN = 4461, 4462  # the modes
_ROUND_TO_EVEN_CAPABILITY = 4467


def with_float16_controls(code: bytes) -> bytes:
    """A module that preserves NaN, infinity and -0 in float32 does so in its float16 types too.

    Those also round to nearest even. A module without such types stays as it is.
    """
    binary = Binary(code)
    if _FLOAT16 not in binary.capabilities:
        return code
    [entry] = binary.entries.values()

    def mode(number: int, width: int) -> bytes:
        return _instruction(Op.EXECUTION_MODE, entry, number, width)

    float32_mode = mode(_PRESERVE_SPECIAL_VALUES, 32)
    if float32_mode not in code:
        return code
    float16 = _instruction(Op.CAPABILITY, _FLOAT16)
    code = code.replace(float16, float16 + _instruction(Op.CAPABILITY, _ROUND_TO_EVEN_CAPABILITY), 1)
    float16_modes = mode(_PRESERVE_SPECIAL_VALUES, 16) + mode(_ROUND_TO_EVEN, 16)
    return code.replace(float32_mode, float32_mode + float16_modes, 1)


def _instruction(opcode: int, *operands: int) -> bytes:
    return struct.pack(f"<HH{len(operands)}I", opcode, len(operands) + 1, *operands)
