"""Cooperative matrices. Each lane holds a tuple of their elements, so the other instructions see a vector."""

from functools import cache, partial

import numpy as np

from vkrun.backends.sim.access import Port
from vkrun.backends.sim.checks.barriers import check_convergence
from vkrun.backends.sim.checks.event import Use
from vkrun.backends.sim.checks.uniformity import check_uniform
from vkrun.backends.sim.code import Instruction, Unmodelled
from vkrun.backends.sim.layout import Fragment, Type
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.values import Pointer, Scalar, Suspect, Value, as_suspect, data_of, spoiled
from vkrun.ir.plan import Array

_RIGHT_FACTOR = 1
_BY_ROWS, _BY_COLUMNS = 0, 1
_SIGNED_RESULT, _SATURATES = 8, 16  # after the flags that say which of the three operands are signed


@cache
def _dealing(fragment: Fragment, subgroup_size: int, mma_order: bool) -> tuple[Array, Array]:
    """The row and the column of each element of each lane. Vulkan leaves that to the device."""
    element, lane = np.indices((fragment.rows * fragment.columns // subgroup_size, subgroup_size))
    if not (mma_order and (fragment.rows, fragment.columns, subgroup_size) == (16, 16, 32)):
        return np.divmod(element * subgroup_size + lane, fragment.columns)
    group, pair = lane // 4, lane % 4 * 2 + element % 2
    inner, outer = element // 2 % 2 * 8, element // 4 * 8
    across, along = group + outer, pair + inner
    return (along, across) if fragment.use == _RIGHT_FACTOR else (across, along)


def _places(machine: Machine, matrix: Type) -> tuple[Array, Array]:
    return _dealing(matrix.fragment, machine.batch.subgroup_size, machine.limits.mma_order)


def _together(machine: Machine, instruction: Instruction) -> None:
    check_convergence(machine.checks.report, instruction.site, machine.active, "matrix operation", False)


def _transfer(machine: Machine, instruction: Instruction) -> Step:
    """A load, or a store."""
    loads = instruction.result != 0
    pointer, *rest = instruction.operands
    stored = [] if loads else [rest.pop(0)]
    matrix, layout = machine.type_of(instruction.result or stored[0]), machine.integer(rest[0])
    if layout not in (_BY_ROWS, _BY_COLUMNS) or len(rest) < 2:
        raise Unmodelled(instruction, f"with the layout {layout}")
    along, within = _places(machine, matrix)[:: 1 if layout == _BY_ROWS else -1]
    port = Port.through(machine, instruction, pointer, Use.READ if loads else Use.WRITE)
    unit = machine.pointee(pointer).size
    alignment = min(16, int(within.max() + 1) * matrix.dtype.itemsize)

    def move(stride: Scalar, value: Value, to: Pointer) -> Value:
        subgroups = machine.batch.width // machine.batch.subgroup_size
        if type(stride) is Suspect:
            machine.checks.doubts.use(stride, machine.active, instruction.site, "is a stride")
        step = data_of(stride).astype(np.int64) * unit
        for operand, what in ((to.offset, "where their matrix starts"), (step, "the stride of their matrix")):
            size = machine.batch.subgroup_size
            check_uniform(machine.checks.report, instruction.site, machine.active, operand, size, what)
        machine.checks.bounds.check_matrix(instruction.site, machine.active, to.offset, step, alignment)
        offsets = np.tile(along, subgroups) * step + np.tile(within * matrix.dtype.itemsize, subgroups)
        return port.read(to, matrix.dtype, offsets) if loads else port.write(to, matrix.dtype, offsets, value)

    def apply(to: Value, stride: Scalar, value: Value = None) -> Value:
        _together(machine, instruction)
        return machine.for_each(to, partial(move, stride, value))

    return machine.assign(instruction, apply, [pointer, rest[1], *stored])


def _whole(machine: Machine, matrix: Type, scalars: list[Scalar], dtype: type) -> Array:
    """As [subgroup, row, column]."""
    assert matrix.fragment is not None
    held: Array = np.empty((len(scalars), machine.batch.width), dtype)
    for row, scalar in zip(held, scalars, strict=True):
        row[:] = scalar
    rows, columns = _places(machine, matrix)
    whole = np.empty(
        (machine.batch.width // rows.shape[1], matrix.fragment.rows, matrix.fragment.columns), dtype
    )
    whole[:, rows, columns] = held.reshape(len(scalars), -1, rows.shape[1]).swapaxes(0, 1)
    return whole


def _dealt(machine: Machine, matrix: Type, whole: Array) -> Array:
    rows, columns = _places(machine, matrix)
    return whole[:, rows, columns].swapaxes(0, 1).reshape(len(rows), -1)


def _multiply_add(machine: Machine, instruction: Instruction) -> Step:
    operands, (flags, *_) = instruction.operands[:3], (*instruction.operands[3:], 0)
    types, result = [machine.type_of(operand) for operand in operands], machine.types[instruction.type_id]
    width = 8 * result.dtype.itemsize
    least = -(1 << width - 1) if flags & _SIGNED_RESULT else 0

    def numbers(position: int, value: Value) -> Array:
        data = [data_of(scalar) for scalar in value]
        if not result.element.is_float:
            data = [each.view(f"{'i' if flags >> position & 1 else 'u'}{each.itemsize}") for each in data]
        return _whole(machine, types[position], data, np.float64)

    def origins(matrix: Type, value: Value) -> Array:
        doubtful = [each.origin * (each.doubt != 0) for each in map(as_suspect, value)]
        return _whole(machine, matrix, doubtful, np.int64)

    def multiply_add(*values: Value) -> Value:
        _together(machine, instruction)
        a, b, c = (numbers(*each) for each in enumerate(values))
        machine.budget.charge_access(2 * c.size + 4096)
        total = a @ b + c
        if not result.element.is_float:
            total = (np.clip(total, least, least + 2**width - 1) if flags & _SATURATES else total).astype(
                np.int64
            )
        data = _dealt(machine, result, total).astype(result.dtype)
        if not any(Suspect in map(type, value) for value in values):
            return tuple(data)
        a, b, c = map(origins, types, values)
        blamed = np.maximum(np.maximum(a.max(axis=2, keepdims=True), b.max(axis=1, keepdims=True)), c)
        origin = _dealt(machine, result, blamed)
        return tuple(map(spoiled, data, origin != 0, origin))

    return machine.assign(instruction, multiply_add, operands)


def _length(machine: Machine, instruction: Instruction) -> Step:
    length = machine.types[instruction.type_id].dtype.type(machine.types[instruction.operands[0]].count)
    return machine.assign(instruction, lambda: length, [])


TABLE: dict[str, Handler] = {
    **dict.fromkeys(("OpCooperativeMatrixLoadKHR", "OpCooperativeMatrixStoreKHR"), _transfer),
    "OpCooperativeMatrixMulAddKHR": _multiply_add,
    "OpCooperativeMatrixLengthKHR": _length,
}
