"""The names of source files in a module's line information."""

import os
import struct
from collections.abc import Callable

from vkrun.spirv.binary import Op, instructions, to_words

_HEADER_BYTES = 20


def with_file_names(code: bytes, rename: Callable[[str], str]) -> bytes:
    """The copies of the source text go, since the compiler read more than the files hold."""
    found = list(instructions(to_words(code)))
    files = {operands[2] for opcode, operands in found if opcode == Op.SOURCE and len(operands) > 2}
    files |= {operands[0] for opcode, operands in found if opcode == Op.LINE}
    words: list[int] = []
    for opcode, operands in found:
        kept = operands
        if opcode == Op.SOURCE:
            kept = operands[:3]
        elif opcode == Op.STRING and operands[0] in files:
            name = struct.pack(f"<{len(operands) - 1}I", *operands[1:]).partition(b"\0")[0]
            text = rename(os.fsdecode(name)).encode(errors="replace")
            kept = (operands[0], *to_words(text + bytes(4 - len(text) % 4)))
        if opcode != Op.SOURCE_CONTINUED:
            words += [len(kept) + 1 << 16 | opcode, *kept]
    return code[:_HEADER_BYTES] + struct.pack(f"<{len(words)}I", *words)
