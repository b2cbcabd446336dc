"""Cooperative matrices. Each lane holds a tuple of their elements, so the other instructions see a vector."""

from vkrun.backends.sim.jit.builder import BOOL, DOUBLE, LONG, Value
from vkrun.backends.sim.jit.records import WORD
from vkrun.backends.sim.runtime import subgroups
from vkrun.backends.sim.runtime.state import Use
from vkrun.backends.sim.sites import Unmodelled
from vkrun.backends.sim.translate.built_ins import lane_number
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.barriers import gather
from vkrun.backends.sim.translate.instructions.ports import Port
from vkrun.backends.sim.translate.instructions.subgroups import agree
from vkrun.backends.sim.translate.types import Fragment, Type
from vkrun.backends.sim.translate.values import Result, Scalar, origin_of
from vkrun.spirv.code import Instruction

_RIGHT_FACTOR = 1
_BY_ROWS, _BY_COLUMNS = 0, 1
_SIGNED_RESULT, _SATURATES = 8, 16  # after the flags that say which of the three operands are signed
_RESULT, _ORIGINS = 3, 4  # among the parts of a subgroup's scratch


def _shape(matrix: Type) -> Fragment:
    assert matrix.fragment
    return matrix.fragment


def _places(t: Context, matrix: Type) -> list[tuple[Value, Value]]:
    """The row and the column of each element that the lane holds. Vulkan leaves that to the device."""
    shape, size, lane = _shape(matrix), t.pipeline.subgroup_size, lane_number(t)
    if not (t.pipeline.mma_order and (shape.rows, shape.columns, size) == (16, 16, 32)):
        numbers = [lane + element * size for element in range(matrix.leaf_count)]
        return [(number // shape.columns, number % shape.columns) for number in numbers]
    group, pair = lane >> 2, (lane & 3) * 2
    places = [(group + element // 4 * 8, pair + (element % 2 + element // 2 % 2 * 8)) for element in range(8)]
    return [(along, across) if shape.use == _RIGHT_FACTOR else (across, along) for across, along in places]


def _transfer(t: Context, instruction: Instruction) -> Result:
    """A load, or a store."""
    loads = instruction.result != 0
    pointer, *rest = instruction.operands
    held = instruction.result if loads else rest.pop(0)
    matrix, layout = t.type_of(held), t.integer(rest[0])
    if layout not in (_BY_ROWS, _BY_COLUMNS) or len(rest) < 2:
        raise Unmodelled(instruction, f"with the layout {layout}")
    port = Port(t, pointer, Use.READ if loads else Use.WRITE, tuple(rest[2:]))
    number, stride = matrix.number, t.value(rest[1])
    t.use(stride, "is a stride")
    unit = port.pointer.held.size if t.type_of(pointer).pointee else number.size
    step = stride.data.resize(LONG) * unit
    gather(t, subgroups.assemble, t.site("subgroup"))
    agree(t, port.pointer.offset, "where their matrix starts")
    agree(t, step, "the stride of their matrix")
    alignment = min(16, (_shape(matrix).columns if layout == _BY_ROWS else _shape(matrix).rows) * number.size)
    phrase = f"moves a cooperative matrix whose start or stride is no multiple of {alignment} bytes"
    t.error_if(((port.pointer.offset | step) % alignment).differs(0), phrase, kind="bounds")
    places = [place[:: 1 if layout == _BY_ROWS else -1] for place in _places(t, matrix)]
    offsets = [along * step + within * number.size for along, within in places]
    if loads:
        return tuple(port.read(at, [number])[0] for at in offsets)
    for at, scalar in zip(offsets, t.value(held), strict=True):
        port.write(at, [number], [scalar])
    return None


def _multiply_add(t: Context, instruction: Instruction) -> Result:
    operands, (flags, *_) = instruction.operands[:3], (*instruction.operands[3:], 0)
    types, builder = [t.type_of(each) for each in (*operands, instruction.result)], t.builder
    (rows, depth), columns = (_shape(types[0]).rows, _shape(types[0]).columns), _shape(types[1]).columns
    shapes = [(_shape(each).rows, _shape(each).columns) for each in types[1:]]
    if shapes != [(depth, columns), (rows, columns), (rows, columns)]:
        raise ValueError("the shapes of the matrices do not fit together")
    elements = max(rows * depth, depth * columns, rows * columns)
    t.interface.matrix_elements = max(t.interface.matrix_elements, elements)
    scratch = t.fixed("subgroup", "matrices")  # each element has a word in each part, side by side

    def offsets(part: int) -> list[Value]:
        places = _places(t, types[part])
        return [
            (row * _shape(types[part]).columns + column) * (8 * WORD) + part * WORD for row, column in places
        ]

    for part, operand in enumerate(operands):
        number = types[part].number
        for at, scalar in zip(offsets(part), t.value(operand), strict=True):
            cast = "sitofp" if flags >> part & 1 else "uitofp"
            real = (
                t.decoded(scalar.data, number).resize(DOUBLE)
                if number.is_real
                else scalar.data.cast(cast, DOUBLE)
            )
            builder.store(real, scratch, at)
            if t.tracks:
                builder.store(origin_of(scalar), scratch, at + _ORIGINS * WORD)
    gather(t, subgroups.multiply_matrices, t.site("subgroup"), rows, columns, depth, t.tracks)
    number = types[_RESULT].number
    least = -(1 << number.width - 1) if flags & _SIGNED_RESULT else 0

    def element(at: Value) -> Scalar:
        total = builder.load(DOUBLE, scratch, at)
        if number.is_real:
            data = t.encoded(total, number)
        else:
            data = builder.call("llvm.fptosi.sat.i64.f64", LONG, [total])
            clamped = data.intrinsic("smax", least).intrinsic(
                "smin", min(least + (1 << number.width), 1 << 63) - 1
            )
            data = (
                builder.constant(BOOL, bool(flags & _SATURATES)).choose(clamped, data).resize(number.held_as)
            )
        return Scalar(data, builder.load(LONG, scratch, at + _ORIGINS * WORD) if t.tracks else None)

    return tuple(map(element, offsets(_RESULT)))


def _length(t: Context, instruction: Instruction) -> Scalar:
    length = t.types[instruction.operands[0]].leaf_count
    return Scalar(t.builder.constant(t.types[instruction.type_id].number.held_as, length))


TABLE: dict[str, Handler] = {
    **dict.fromkeys(("OpCooperativeMatrixLoadKHR", "OpCooperativeMatrixStoreKHR"), _transfer),
    "OpCooperativeMatrixMulAddKHR": _multiply_add,
    "OpCooperativeMatrixLengthKHR": _length,
}
