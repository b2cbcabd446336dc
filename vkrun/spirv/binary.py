"""The instructions of a SPIR-V module, indexed. The numbers are those of the SPIR-V specification."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

from vkrun.ir.errors import ShaderError

MAGIC = b"\x03\x02\x23\x07"
_HEADER_WORDS = 5
Words = tuple[int, ...]


class Op(IntEnum):
    SOURCE_CONTINUED = 2
    SOURCE = 3
    NAME = 5
    MEMBER_NAME = 6
    STRING = 7
    LINE = 8
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    CAPABILITY = 17
    TYPE_BOOL = 20
    TYPE_INT = 21
    TYPE_FLOAT = 22
    TYPE_VECTOR = 23
    TYPE_MATRIX = 24
    TYPE_IMAGE = 25
    TYPE_SAMPLER = 26
    TYPE_SAMPLED_IMAGE = 27
    TYPE_ARRAY = 28
    TYPE_RUNTIME_ARRAY = 29
    TYPE_STRUCT = 30
    TYPE_POINTER = 32
    CONSTANT_TRUE = 41
    CONSTANT_FALSE = 42
    CONSTANT = 43
    CONSTANT_COMPOSITE = 44
    CONSTANT_NULL = 46
    SPEC_CONSTANT_TRUE = 48
    SPEC_CONSTANT_FALSE = 49
    SPEC_CONSTANT = 50
    SPEC_CONSTANT_COMPOSITE = 51
    SPEC_CONSTANT_OP = 52
    FUNCTION = 54
    FUNCTION_END = 56
    FUNCTION_CALL = 57
    VARIABLE = 59
    LOAD = 61
    ARRAY_LENGTH = 68
    DECORATE = 71
    MEMBER_DECORATE = 72
    GROUP_DECORATE = 74
    GROUP_MEMBER_DECORATE = 75
    LOOP_MERGE = 246
    EXECUTION_MODE_ID = 331
    UNTYPED_VARIABLE = 4418
    UNTYPED_ARRAY_LENGTH = 4425


class Decoration(IntEnum):
    RELAXED_PRECISION = 0
    SPEC_ID = 1
    BLOCK = 2
    BUFFER_BLOCK = 3
    ROW_MAJOR = 4
    ARRAY_STRIDE = 6
    MATRIX_STRIDE = 7
    BUILT_IN = 11
    RESTRICT = 19
    RESTRICT_POINTER = 5355
    VOLATILE = 21
    COHERENT = 23
    NON_WRITABLE = 24
    NON_READABLE = 25
    BINDING = 33
    DESCRIPTOR_SET = 34
    OFFSET = 35
    ROUNDING_MODE = 39
    NON_UNIFORM = 5300


class Storage(IntEnum):
    UNIFORM_CONSTANT = 0
    INPUT = 1
    UNIFORM = 2
    WORKGROUP = 4
    PRIVATE = 6
    FUNCTION = 7
    PUSH_CONSTANT = 9
    STORAGE_BUFFER = 12
    PHYSICAL = 5349


_COMPUTE_MODEL = 5
_TYPES = range(19, 39)
_CONSTANTS = range(Op.CONSTANT_TRUE, Op.SPEC_CONSTANT_OP + 1)
# The access chains and OpCopyObject: where each has the pointer that its result is made from.
_BASE_OPERAND = {**dict.fromkeys((65, 66, 67, 70, 83), 2), **dict.fromkeys((4419, 4420, 4423, 4424), 3)}
# Where the other instructions that can take a whole variable have their pointers.
_POINTER_OPERANDS = {
    Op.FUNCTION_CALL: slice(3, None),
    60: slice(2, 3),  # OpImageTexelPointer
    Op.LOAD: slice(2, 3),
    62: slice(0, 2),  # OpStore
    63: slice(0, 2),  # OpCopyMemory
    64: slice(0, 2),  # OpCopyMemorySized
    Op.UNTYPED_ARRAY_LENGTH: slice(3, 4),
    Op.ARRAY_LENGTH: slice(2, 3),
    169: slice(3, 5),  # OpSelect
    228: slice(0, 1),  # OpAtomicStore
    245: slice(2, None),  # OpPhi
    **dict.fromkeys((227, *range(229, 243), 5614, 5615, 6035), slice(2, 3)),  # the other atomics
}
_GIVES_IMAGE = {Op.LOAD, 86, 100}  # with OpSampledImage and OpImage
_ASKS_IMAGE_SIZE = {103, 104}
_PARAMETER = 0  # no id; it stands for whatever a function was passed
# Where the instructions that write have their pointer, or their image.
_WRITTEN_OPERAND = {
    **dict.fromkeys((62, 63, 64, 99, 228, 4458), 0),  # the stores, OpCopyMemory and OpImageWrite
    **dict.fromkeys((60, *range(229, 243), 5614, 5615, 6035), 2),  # the atomics, and their texel pointer
}


@dataclass
class Uses:
    """What a function touches, by id."""

    functions: set[int] = field(default_factory=set)
    variables: set[int] = field(default_factory=set)
    written: set[int] = field(default_factory=set)
    measured: set[int] = field(default_factory=set)  # variables whose length, or size in texels, it asks
    passed: set[int] = field(default_factory=set)  # to other functions


class Binary:
    """A target of a name or a decoration is an id, or (a struct's id, a member's number)."""

    def __init__(self, code: bytes) -> None:
        if not code.startswith(MAGIC):
            raise ShaderError("not a SPIR-V module: it does not start with the magic number 0x07230203")
        if len(code) % 4 or len(code) <= 4 * _HEADER_WORDS:
            raise ShaderError(f"the module is truncated: it ends after {len(code)} bytes")
        words = to_words(code)
        self.version = (words[1] >> 16 & 255, words[1] >> 8 & 255)
        self.capabilities: list[int] = []
        self.entries: dict[str, int] = {}  # of compute shaders
        self.modes: dict[int, list[Words]] = defaultdict(list)  # by entry: the mode, then its operands
        self.names: dict[int | tuple[int, int], str] = {}
        self.decorations: dict[int | tuple[int, int], dict[int, int]] = defaultdict(dict)
        self.types: dict[int, tuple[int, Words]] = {}  # (opcode, operands)
        self.constants: dict[int, tuple[int, int, Words]] = {}  # (opcode, type, operands)
        self.variables: dict[int, tuple[int, int]] = {}  # the global ones: (the type that it holds, storage)
        self.instructions = list(instructions(words))
        self.loops = False
        self._functions: dict[int, Uses] = {}
        self._roots: dict[int, int] = {}  # the variable that each pointer points into
        self._read(len(code))

    def uses(self, entry: int) -> Uses:
        """What a function and all that it calls touch."""
        total, waiting = Uses(), {entry}
        while waiting:
            function = waiting.pop()
            if function not in self._functions:
                raise ShaderError(f"the module is truncated: the function %{function} is missing")
            uses = self._functions[function]
            total.functions.add(function)
            total.variables |= uses.variables
            total.written |= uses.written
            total.measured |= uses.measured
            total.passed |= uses.passed
            waiting |= uses.functions - total.functions
        if _PARAMETER in total.measured:
            total.measured |= total.passed
        return total

    def _read(self, size: int) -> None:
        function = None
        for opcode, operands in self.instructions:
            if opcode == Op.FUNCTION:
                function = self._functions[operands[1]] = Uses()
            elif opcode == Op.FUNCTION_END:
                function = None
            elif function:
                self._read_code(opcode, operands, function)
            else:
                self._read_declaration(opcode, operands)
        if function or not self._functions:
            raise ShaderError(f"the module is truncated: its code is not whole after {size} bytes")

    def _read_declaration(self, opcode: int, operands: Words) -> None:
        if opcode == Op.CAPABILITY:
            self.capabilities.append(operands[0])
        elif opcode == Op.ENTRY_POINT and operands[0] == _COMPUTE_MODEL:
            self.entries[text_of(operands[2:])] = operands[1]
        elif opcode in (Op.EXECUTION_MODE, Op.EXECUTION_MODE_ID):
            self.modes[operands[0]].append(operands[1:])
        elif opcode == Op.NAME:
            self.names[operands[0]] = text_of(operands[1:])
        elif opcode == Op.MEMBER_NAME:
            self.names[operands[0], operands[1]] = text_of(operands[2:])
        elif opcode == Op.DECORATE:
            self.decorations[operands[0]][operands[1]] = (*operands, 0)[2]
        elif opcode == Op.MEMBER_DECORATE:
            self.decorations[operands[0], operands[1]][operands[2]] = (*operands, 0)[3]
        elif opcode == Op.GROUP_DECORATE:
            for target in operands[1:]:
                self.decorations[target] |= self.decorations[operands[0]]
        elif opcode == Op.GROUP_MEMBER_DECORATE:
            for member in zip(operands[1::2], operands[2::2], strict=True):
                self.decorations[member] |= self.decorations[operands[0]]
        elif opcode in _TYPES:
            self.types[operands[0]] = (opcode, operands[1:])
        elif opcode in _CONSTANTS:
            self.constants[operands[1]] = (opcode, operands[0], operands[2:])
        elif opcode in (Op.VARIABLE, Op.UNTYPED_VARIABLE):
            held = self.types[operands[0]][1][1] if opcode == Op.VARIABLE else operands[3]
            self.variables[operands[1]] = (held, operands[2])
            self._roots[operands[1]] = operands[1]

    def _read_code(self, opcode: int, operands: Words, uses: Uses) -> None:
        if opcode in _WRITTEN_OPERAND and (target := operands[_WRITTEN_OPERAND[opcode]]) in self._roots:
            uses.written.add(self._roots[target])
        if opcode in _GIVES_IMAGE and operands[2] in self._roots and self._is_image(operands[0]):
            self._roots[operands[1]] = self._roots[operands[2]]
        if opcode in _ASKS_IMAGE_SIZE:
            uses.measured.add(self._roots.get(operands[2], _PARAMETER))
        if opcode == Op.LOOP_MERGE:
            self.loops = True
        elif opcode in _BASE_OPERAND and (base := operands[_BASE_OPERAND[opcode]]) in self._roots:
            self._roots[operands[1]] = self._roots[base]
            uses.variables.add(self._roots[base])
        elif opcode in _POINTER_OPERANDS:
            touched = {self._roots[p] for p in operands[_POINTER_OPERANDS[opcode]] if p in self._roots}
            uses.variables |= touched
            if opcode in (Op.ARRAY_LENGTH, Op.UNTYPED_ARRAY_LENGTH):
                uses.measured |= touched
            elif opcode == Op.FUNCTION_CALL:
                uses.functions.add(operands[2])
                uses.passed |= touched

    def _is_image(self, type_id: int) -> bool:
        return self.types.get(type_id, (0,))[0] in (Op.TYPE_IMAGE, Op.TYPE_SAMPLED_IMAGE)


def to_words(code: bytes) -> Words:
    return struct.unpack(f"<{len(code) // 4}I", code)


def instructions(words: Words) -> Iterator[tuple[int, Words]]:
    """Each one's opcode and operands."""
    at, end = _HEADER_WORDS, len(words)
    while at < end:
        count, opcode = words[at] >> 16, words[at] & 0xFFFF
        if count == 0:
            raise ShaderError(f"the module is malformed: the instruction at byte {4 * at} has no length")
        if at + count > end:
            raise ShaderError(f"the module is truncated: it ends inside the instruction at byte {4 * at}")
        yield opcode, words[at + 1 : at + count]
        at += count


@lru_cache(256)
def parse(code: bytes) -> Binary:
    """Reflection and the simulator share the result."""
    return Binary(code)


def has_loops(code: bytes) -> bool:
    return parse(code).loops


def text_of(words: Words) -> str:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")
