"""A module's instructions, by function and block, each with its line of source."""

import struct
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

from vkrun.ir.plan import Module
from vkrun.spirv.binary import Binary, Decoration, Words

_TABLES = {
    table: {int(number): name for name, number in (entry.split("=") for entry in text.split())}
    for table, text in tomllib.loads(Path(__file__).with_name("opcodes.toml").read_text("utf-8")).items()
}
OPCODE_NAMES = {
    number: f"Op{name}" for table in ("typed", "untyped", "plain") for number, name in _TABLES[table].items()
}
_HEADER_WORDS = 5
_DEBUG_INFO, _DEBUG_SOURCE, _DEBUG_LINE = "NonSemantic.Shader.DebugInfo.100", 35, 103
_SUBGROUP_CAPABILITIES = {*range(61, 69), 4423, 4431, 6022}
_SUBGROUP_SIZE = 36  # the built-in
SUBGROUP_SCOPE = 3
_OVERWRITING_ATOMICS = ("OpAtomicStore", "OpAtomicExchange", "OpAtomicCompareExchange")


@dataclass(frozen=True, slots=True)
class Site:
    """Where an instruction comes from. Without line information, only its function is known."""

    function: str
    file: str | None = None
    line: int | None = None


@dataclass(slots=True, eq=False)
class Instruction:
    name: str  # as "OpIAdd"; one of GLSL.std.450 has no prefix, as "Sqrt"
    type_id: int
    result: int
    operands: Words
    site: Site


class Unmodelled(Exception):
    """The simulator cannot execute an instruction, or cannot as it is used here."""

    def __init__(self, instruction: Instruction, detail: str = "") -> None:
        super().__init__(f"{instruction.name} {detail}".strip())
        self.site = instruction.site


@contextmanager
def modelling(instruction: Instruction) -> Iterator[None]:
    """An instruction that is used in a way its handler did not foresee is a finding, not a crash."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, MemoryError, TypeError, ValueError) as error:
        raise Unmodelled(instruction, f"as it is used here ({error!r})") from error


@dataclass(eq=False)
class Function:
    parameters: list[int] = field(default_factory=list)
    blocks: dict[int, list[Instruction]] = field(default_factory=dict)  # by label, the entry first

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks.values():
            yield from block


class Code:
    def __init__(self, module: Module) -> None:
        binary = self.binary = Binary(module.code)
        self.name = module.name
        self.declarations: list[Instruction] = []  # types, constants and global variables
        self.functions: dict[int, Function] = {}
        self.definitions: dict[int, Instruction] = {}
        self.strings: dict[int, str] = {}  # with the names of extended sets, and the files of debug sources
        words = struct.unpack(f"<{len(module.code) // 4}I", module.code)
        self.id_bound = words[3]
        self._site = Site(module.name)
        self._read(words)
        self.exchanges = [each for each in self.instructions() if each.name == "OpAtomicCompareExchange"]
        self.entry = binary.entries[module.entry]
        self.uses_subgroups = not _SUBGROUP_CAPABILITIES.isdisjoint(binary.capabilities) or any(
            each.name == "OpControlBarrier" and self.literal(each.operands[0]) == SUBGROUP_SCOPE
            for each in self.instructions()
        )

    def instructions(self) -> Iterator[Instruction]:
        for function in self.functions.values():
            yield from function.instructions()

    @cached_property
    def asking_atomics(self) -> list[Instruction]:
        """Those whose result is used. The others tell an invocation nothing about the rest."""
        atomics = [each for each in self.instructions() if each.name.startswith("OpAtomic") and each.result]
        used = {operand for each in self.instructions() for operand in each.operands} if atomics else set()
        return [each for each in atomics if each.result in used]

    @cached_property
    def order_site(self) -> Site | None:
        """Of the first atomic at which the order of the invocations can matter, other than for rounding."""
        overwriting = (each for each in self.instructions() if each.name in _OVERWRITING_ATOMICS)
        return next((each.site for each in chain(self.asking_atomics, overwriting)), None)

    @cached_property
    def relaxed_site(self) -> Site | None:
        """Of its first result that a device may compute in 16 bits."""
        return next((each.site for each in self.instructions() if self.is_relaxed(each)), None)

    @cached_property
    def subgroup_site(self) -> Site:
        """Where it first reads the size of a subgroup, or else first works on one."""
        sizes = {
            each
            for each, marks in self.binary.decorations.items()
            if marks.get(Decoration.BUILT_IN) == _SUBGROUP_SIZE
        }
        reads = (each for each in self.instructions() if each.name == "OpLoad" and each.operands[0] in sizes)
        operations = (each for each in self.instructions() if each.name.startswith(("OpGroup", "OpSubgroup")))
        return next((each.site for each in chain(reads, operations)), Site(self.name))

    def is_relaxed(self, instruction: Instruction) -> bool:
        """GLSL declares some built-ins `mediump`, such as gl_SubgroupSize. Those fit 16 bits as they are."""
        decorations = self.binary.decorations
        if Decoration.RELAXED_PRECISION not in decorations.get(instruction.result, ()):
            return False
        is_built_in = (
            instruction.name == "OpLoad" and Decoration.BUILT_IN in decorations[instruction.operands[0]]
        )
        return instruction.name != "OpVariable" and not is_built_in

    def literal(self, constant: int) -> int | None:
        """The value of a small constant that no specialization can change."""
        definition = self.definitions.get(constant)
        return definition.operands[0] if definition and definition.name == "OpConstant" else None

    def root(self, pointer: int) -> int:
        """The variable or parameter that a pointer is derived from, as far as one function shows it."""
        while (definition := self.definitions[pointer]).name.endswith(("AccessChain", "TexelPointer")):
            pointer = definition.operands[0]
        return pointer

    def _read(self, words: Words) -> None:
        function, block = Function(), self.declarations
        for instruction in self._decode(words):
            name = instruction.name
            if instruction.result:
                self.definitions[instruction.result] = instruction
            if name == "OpFunction":
                function = self.functions[instruction.result] = Function()
                title = self.binary.names.get(instruction.result, f"%{instruction.result}").partition("(")[0]
                self._site = Site(f"{title}() of {self.name}")
            elif name == "OpFunctionParameter":
                function.parameters.append(instruction.result)
            elif name == "OpLabel":
                block = function.blocks[instruction.result] = []
            elif self.functions or instruction.result or name == "OpTypeForwardPointer":
                block.append(instruction)

    def _decode(self, words: Words) -> Iterator[Instruction]:
        """All but the instructions that only describe the others."""
        at = _HEADER_WORDS
        while at < len(words):
            count, opcode = divmod(words[at], 1 << 16)
            operands, at = words[at + 1 : at + count], at + count
            name = OPCODE_NAMES.get(opcode, f"the instruction with opcode {opcode}")
            if name in ("OpString", "OpExtInstImport"):
                text = struct.pack(f"<{count - 2}I", *operands[1:]).partition(b"\0")[0]
                self.strings[operands[0]] = text.decode(errors="replace")
            elif name == "OpLine":
                self._site = Site(self._site.function, self.strings[operands[0]], operands[1])
            elif name in ("OpExtInst", "OpExtInstWithForwardRefsKHR"):
                yield from self._extended(operands)
            elif opcode in _TABLES["typed"]:
                yield Instruction(name, operands[0], operands[1], operands[2:], self._site)
            elif opcode in _TABLES["untyped"]:
                yield Instruction(name, 0, operands[0], operands[1:], self._site)
            elif name not in ("OpNoLine", "OpNop", "OpFunctionEnd"):
                yield Instruction(name, 0, 0, operands, self._site)

    def _extended(self, words: Words) -> Iterator[Instruction]:
        (type_id, result, set_id, number), operands = words[:4], words[4:]
        set_name = self.strings[set_id]
        if set_name == "GLSL.std.450":
            yield Instruction(_TABLES["glsl"][number], type_id, result, operands, self._site)
        elif (set_name, number) == (_DEBUG_INFO, _DEBUG_SOURCE):
            self.strings[result] = self.strings[operands[0]]
        elif (set_name, number) == (_DEBUG_INFO, _DEBUG_LINE):
            self._site = Site(self._site.function, self.strings[operands[0]], self.literal(operands[1]))
        elif not set_name.startswith("NonSemantic."):
            yield Instruction(f"instruction {number} of {set_name}", type_id, result, operands, self._site)


@lru_cache(64)
def read_code(module: Module) -> Code:
    return Code(module)
