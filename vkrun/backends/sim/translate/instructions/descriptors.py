"""Global variables in memory: descriptors, push constants and shared memory."""

from vkrun.backends.sim.jit.builder import LONG, Value
from vkrun.backends.sim.jit.records import WORD, fields_of
from vkrun.backends.sim.runtime import subgroups
from vkrun.backends.sim.runtime.state import Memory
from vkrun.backends.sim.sites import Unmodelled
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.barriers import gather
from vkrun.backends.sim.translate.interface import SharedMemory
from vkrun.backends.sim.translate.types import HANDLE, Form, Type
from vkrun.backends.sim.translate.values import Descriptors, Pointer, Result, Scalar
from vkrun.spirv.binary import Decoration, Storage
from vkrun.spirv.code import VARIABLES, Instruction

_DIVERGES = "their index into an array of descriptors, which then needs nonuniformEXT()"
_MOST_SHARED_BYTES = 1 << 24


def _variable(t: Context, instruction: Instruction) -> Result:
    """The launch's table has the push constants first, and then the descriptors."""
    variable, marks = instruction.result, t.decorations[instruction.result]
    held_id, storage = t.code.binary.variables[variable]
    held, key = t.types[held_id], (marks.get(Decoration.DESCRIPTOR_SET, 0), marks.get(Decoration.BINDING, -1))
    result: Result
    with t.builder.at(t.prologue):
        if storage == Storage.WORKGROUP:
            number = _shared_memory(t, instruction, held_id)
            result = _pointer(
                t, t.builder.load(LONG, t.fixed("group", "shared"), WORD * number), variable, held
            )
        elif storage == Storage.PUSH_CONSTANT:
            result = _descriptor(t, t.long(0), variable, held)
        elif key not in t.pipeline.bindings:
            raise Unmodelled(instruction, "that no descriptor is bound to")
        elif held.form is Form.SEQUENCE and held is not HANDLE:
            first, count = 1 + t.pipeline.bindings.index(key), t.pipeline.bindings.count(key)
            result = Descriptors(variable, first, count, held.element)
        else:
            result = _descriptor(t, t.long(1 + t.pipeline.bindings.index(key)), variable, held)
    t.globals[variable] = result
    return result


def preload_memories(t: Context) -> None:
    """The optimizer cannot move a load out of a loop that may end before it, but it reuses an earlier one."""
    sizes = {variable: each.size for each in t.interface.shared for variable in each.variables}
    for variable, pointer in t.globals.items():
        if isinstance(pointer, Pointer) and pointer.memory and variable in t.interface.usages:
            for name in ("data", "unknown", "size") if variable in sizes else ("data", "plain"):
                field = t.builder.load(LONG, pointer.memory, fields_of(Memory)[name].offset, fixed=True)
                t.builder.assume(field.equals(sizes[variable]) if name == "size" else field.compare("sge", 0))


def choose_descriptor(t: Context, chain: Instruction, array: Descriptors, index_id: int) -> Result:
    index = t.value(index_id)
    t.use(index, "is an index")
    number = index.data.resize(LONG, signed=True)
    phrase = f"takes descriptor {{0}} of an array of {array.count}"
    t.error_if(number.compare("uge", array.count), phrase, [number], stops=True, kind="bounds")
    if number.constant is None and not _is_marked(t, chain, index_id):
        # For a shader that knows nothing of subgroups, the whole workgroup is one.
        gather(t, subgroups.agree, t.site(_DIVERGES), number, 1 << 32)
    return _descriptor(t, number + array.first, array.variable, array.held)


def _descriptor(t: Context, position: Value, variable: int, held: Type) -> Result:
    """Each has two words in the table: a Memory, and a Texture."""
    record = t.builder.load(
        LONG, t.fixed("launch", "descriptors"), position * (2 * WORD) + WORD * (held is HANDLE)
    )
    return (Scalar(t.builder.pointer(record)),) * 2 if held is HANDLE else _pointer(t, record, variable, held)


def _pointer(t: Context, memory: Value, variable: int, held: Type) -> Pointer:
    marks = t.decorations[variable]
    coherent = Decoration.COHERENT in marks or Decoration.VOLATILE in marks
    return Pointer(memory, t.long(0), t.long(0), held, variable, coherent)


def _shared_memory(t: Context, instruction: Instruction, held: int) -> int:
    shared, size = t.interface.shared, t.types[held].size
    if size > _MOST_SHARED_BYTES:
        raise Unmodelled(instruction, f"of {size:,} bytes of shared memory")
    if not (shared and Decoration.BLOCK in t.decorations[held]):
        shared.append(SharedMemory(t.code.binary.names.get(instruction.result) or "shared memory", 0, []))
    memory = shared[-1]
    memory.size = max(memory.size, size)
    memory.variables.append(instruction.result)
    blocks = (
        each for each, (kind, _) in t.code.binary.variables.items() if Decoration.BLOCK in t.decorations[kind]
    )
    aliases = blocks if Decoration.BLOCK in t.decorations[held] else [instruction.result]
    memory.zeroed = any(_is_zeroed(t.code.definitions[each]) for each in aliases)
    return len(shared) - 1


def _is_zeroed(variable: Instruction) -> bool:
    """The only initializer that Vulkan allows shared memory is zero."""
    storage, *rest = variable.operands
    return storage == Storage.WORKGROUP and len(rest) > (variable.name != "OpVariable")


def _is_marked(t: Context, chain: Instruction, index: int) -> bool:
    """Compilers put NonUniform on the index, on the pointer, or on what is made from that."""
    users = (each.result for each in t.code.instructions() if each.operands[:1] == (chain.result,))
    return any(Decoration.NON_UNIFORM in t.decorations[each] for each in (index, chain.result, *users))


TABLE: dict[str, Handler] = dict.fromkeys(VARIABLES, _variable)
