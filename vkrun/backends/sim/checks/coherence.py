"""Whether an access goes past the caches that workgroups do not share, as its instruction says."""

from vkrun.backends.sim.checks.ordering import NARROW_SCOPES
from vkrun.backends.sim.code import Code, Instruction
from vkrun.spirv.binary import Decoration

_VULKAN_MEMORY_MODEL = 5345  # the capability
# Under that model each access says it: which operand has its flags, and the bit for NonPrivate.
_FLAGS = {"OpLoad": (1, 0x20), "OpStore": (2, 0x20), "OpImageRead": (2, 0x400), "OpImageWrite": (3, 0x400)}
_MARKS = {Decoration.COHERENT, Decoration.VOLATILE}


def has_narrow_scope(code: Code, instruction: Instruction) -> bool:
    """Whether it is an atomic that is one only among the invocations of a workgroup, or fewer."""
    return instruction.name.startswith("OpAtomic") and code.literal(instruction.operands[1]) in NARROW_SCOPES


def is_coherent(code: Code, instruction: Instruction) -> bool:
    """It is taken to be where the module does not show it, as behind a function's parameter."""
    if instruction.name not in _FLAGS:
        return True
    if _VULKAN_MEMORY_MODEL in code.binary.capabilities:
        position, bit = _FLAGS[instruction.name]
        return any(flags & bit for flags in instruction.operands[position : position + 1])
    source = code.definitions[instruction.operands[0]]
    is_texel = instruction.name.startswith("OpImage") and source.name == "OpLoad"
    root = code.definitions[code.root(source.operands[0] if is_texel else source.result)]
    held = code.definitions[root.type_id]
    while held.name in ("OpTypePointer", "OpTypeArray", "OpTypeRuntimeArray"):
        held = code.definitions[held.operands[held.name == "OpTypePointer"]]
    if root.name != "OpVariable" and held.name != "OpTypeStruct":
        return True
    decorations = code.binary.decorations
    members = (decorations[held.result, number] for number in range(len(held.operands)))
    return any(_MARKS & marks.keys() for marks in (decorations[root.result], *members))
