"""A parsed module's instructions, by function and block, each with its name and its line of source."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Module
from vkrun.spirv.binary import Decoration, Storage, Words, parse, text_of

_TABLES = {
    table: {int(number): name for name, number in (entry.split("=") for entry in text.split())}
    for table, text in tomllib.loads(Path(__file__).with_name("opcodes.toml").read_text("utf-8")).items()
}
OPCODE_NAMES = {
    number: f"Op{name}" for table in ("typed", "untyped", "plain") for number, name in _TABLES[table].items()
}
_DEBUG_INFO, _DEBUG_SOURCE, _DEBUG_LINE = "NonSemantic.Shader.DebugInfo.100", 35, 103
_VULKAN_MEMORY_MODEL, _COOPERATIVE_MATRIX = 5345, 6022  # capabilities
_SUBGROUP_CAPABILITIES = {*range(61, 69), 4423, 4431, 5087, _COOPERATIVE_MATRIX}
_SUBGROUP_SIZE = 36  # the built-in
SUBGROUP_SCOPE = 3
_OVERWRITING_ATOMICS = ("OpAtomicStore", "OpAtomicExchange", "OpAtomicCompareExchange")
_WRITING = ("OpStore", "OpAtomic", "OpCopyMemory", "OpCooperativeMatrixStore", "OpFunctionCall")
VARIABLES = ("OpVariable", "OpUntypedVariableKHR")


@dataclass(frozen=True, slots=True)
class Location:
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
    location: Location

    @property
    def base(self) -> int | None:
        """The pointer that this one is made from."""
        if "AccessChain" in self.name or self.name in ("OpCopyObject", "OpImageTexelPointer"):
            return self.operands[self.name.startswith("OpUntyped")]
        return None


@dataclass(eq=False)
class Function:
    parameters: list[int] = field(default_factory=list)
    blocks: dict[int, list[Instruction]] = field(default_factory=dict)  # by label, the entry first

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks.values():
            yield from block


class Code:
    def __init__(self, module: Module) -> None:
        binary = self.binary = parse(module.code)
        self.name = module.name
        self.entry = binary.entries[module.entry]
        self.functions: dict[int, Function] = {}
        self.definitions: dict[int, Instruction] = {}
        self._strings: dict[int, str] = {}  # with the names of extended sets, and the files of debug sources
        self._location = Location(module.name)
        self._read()
        if self.entry not in self.functions:
            raise ValueError("the entry point is no function")
        self.has_vulkan_memory_model = _VULKAN_MEMORY_MODEL in binary.capabilities
        # Cooperative matrices turn that model on too, in shaders that were written for GLSL's own.
        self.chose_vulkan_memory_model = (
            self.has_vulkan_memory_model and _COOPERATIVE_MATRIX not in binary.capabilities
        )
        self.uses_subgroups = not _SUBGROUP_CAPABILITIES.isdisjoint(binary.capabilities) or any(
            self.literal(each.operands[each.name != "OpControlBarrier"]) == SUBGROUP_SCOPE
            for each in self.instructions()
            if each.name.startswith(("OpControlBarrier", "OpAtomic"))
        )

    def instructions(self) -> Iterator[Instruction]:
        for function in self.functions.values():
            yield from function.instructions()

    @cached_property
    def atomics(self) -> list[Instruction]:
        return [each for each in self.instructions() if each.name.startswith("OpAtomic")]

    @cached_property
    def asking_atomics(self) -> list[Instruction]:
        """Those whose result is used. The others tell an invocation nothing about the rest."""
        used = {operand for each in self.instructions() for operand in each.operands} if self.atomics else ()
        return [each for each in self.atomics if each.result and each.result in used]

    @cached_property
    def written(self) -> set[int]:
        """The variables that a store or an atomic names, or that a function is given."""
        return {
            self.root(pointer)
            for each in self.instructions()
            if each.name.startswith(_WRITING)
            for pointer in each.operands[: None if each.name == "OpFunctionCall" else 1]
        }

    @cached_property
    def order_location(self) -> Location | None:
        """Of the first atomic at which the order of the invocations can matter, other than for rounding."""
        overwriting = (each for each in self.atomics if each.name in _OVERWRITING_ATOMICS)
        return next((each.location for each in chain(self.asking_atomics, overwriting)), None)

    @cached_property
    def relaxed_location(self) -> Location | None:
        """Of its first result that a device may compute in 16 bits."""
        return next((each.location for each in self.instructions() if self.is_relaxed(each)), None)

    @cached_property
    def subgroup_location(self) -> Location:
        """Where it first reads the size of a subgroup, or else first works on one."""
        sizes = {
            each
            for each, marks in self.binary.decorations.items()
            if marks.get(Decoration.BUILT_IN) == _SUBGROUP_SIZE
        }
        reads = (each for each in self.instructions() if each.name == "OpLoad" and each.operands[0] in sizes)
        operations = (each for each in self.instructions() if each.name.startswith(("OpGroup", "OpSubgroup")))
        return next((each.location for each in chain(reads, operations)), Location(self.name))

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
        for _ in self.definitions:  # a damaged module may derive a pointer from itself
            if pointer not in self.definitions or (base := self.definitions[pointer].base) is None:
                break
            pointer = base
        return pointer

    def storage(self, pointer: int) -> int | None:
        """None if it is no pointer."""
        definition = self.definitions.get(pointer)
        declared = self.definitions.get(definition.type_id) if definition else None
        return declared.operands[0] if declared and "Pointer" in declared.name else None

    def is_constant(self, pointer: int) -> bool:
        """Whether nothing can write where it points."""
        root, decorations = self.root(pointer), self.binary.decorations
        if root not in self.binary.variables:
            return False
        held, storage = self.binary.variables[root]
        if storage == Storage.UNIFORM and Decoration.BLOCK in decorations[held]:
            return True
        is_marked = any(Decoration.NON_WRITABLE in decorations[each] for each in (root, (held, 0)))
        return is_marked or storage in (Storage.PUSH_CONSTANT, Storage.INPUT, Storage.UNIFORM_CONSTANT)

    def _read(self) -> None:
        function, block = Function(), list[Instruction]()
        for instruction in self._decode():
            name = instruction.name
            if instruction.result:
                self.definitions[instruction.result] = instruction
            if name == "OpFunction":
                function = self.functions[instruction.result] = Function()
                title = self.binary.names.get(instruction.result, f"%{instruction.result}").partition("(")[0]
                self._location = Location(f"{title}() of {self.name}")
            elif name == "OpFunctionParameter":
                function.parameters.append(instruction.result)
            elif name == "OpLabel":
                block = function.blocks[instruction.result] = []
            elif self.functions:
                block.append(instruction)

    def _decode(self) -> Iterator[Instruction]:
        """All but the instructions that only describe the others."""
        for opcode, operands in self.binary.instructions:
            name = OPCODE_NAMES.get(opcode) or f"the instruction with opcode {opcode}"
            if name in ("OpString", "OpExtInstImport"):
                self._strings[operands[0]] = text_of(operands[1:])
            elif name == "OpLine":
                self._location = Location(self._location.function, self._strings[operands[0]], operands[1])
            elif name in ("OpExtInst", "OpExtInstWithForwardRefsKHR"):
                yield from self._extended(operands)
            elif opcode in _TABLES["typed"]:
                yield Instruction(name, operands[0], operands[1], operands[2:], self._location)
            elif opcode in _TABLES["untyped"]:
                yield Instruction(name, 0, operands[0], operands[1:], self._location)
            elif name not in ("OpNoLine", "OpNop", "OpFunctionEnd"):
                yield Instruction(name, 0, 0, operands, self._location)

    def _extended(self, words: Words) -> Iterator[Instruction]:
        (type_id, result, set_id, number), operands = words[:4], words[4:]
        set_name = self._strings[set_id]
        if set_name == "GLSL.std.450":
            yield Instruction(_TABLES["glsl"][number], type_id, result, operands, self._location)
        elif (set_name, number) == (_DEBUG_INFO, _DEBUG_SOURCE):
            self._strings[result] = self._strings[operands[0]]
        elif (set_name, number) == (_DEBUG_INFO, _DEBUG_LINE):
            file = self._strings[operands[0]]
            self._location = Location(self._location.function, file, self.literal(operands[1]))
        elif not set_name.startswith("NonSemantic."):
            yield Instruction(
                f"instruction {number} of {set_name}", type_id, result, operands, self._location
            )


@lru_cache(64)
def read_code(module: Module) -> Code:
    try:
        return Code(module)
    except (LookupError, ValueError):
        raise ShaderError(
            f"{module.name}: the module is malformed: its instructions do not fit together"
        ) from None
