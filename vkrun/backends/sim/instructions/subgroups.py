"""Votes, ballots, shuffles, reductions and scans. Only the active lanes of a subgroup take part."""

from collections.abc import Callable
from functools import partial

import numpy as np

from vkrun.backends.sim.checks.undefined import mark_undefined
from vkrun.backends.sim.checks.uniformity import check_uniform
from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.instructions.elementwise import Function
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.values import (
    Scalar,
    Suspect,
    Value,
    components,
    data_of,
    each_scalar,
    inherit,
    scalars_in,
    spoiled,
)
from vkrun.ir.plan import Array

_REDUCE, _INCLUSIVE_SCAN, _EXCLUSIVE_SCAN, _CLUSTERED_REDUCE = range(4)
_BALLOT_BITS = 128
_Handler = Callable[..., Value]  # of the machine, the instruction and the operands' values


def _own_number(machine: Machine) -> Array:
    return machine.batch.lanes % machine.batch.subgroup_size


def _fold(
    machine: Machine, ufunc: np.ufunc, identity: Scalar, data: Scalar, kind: int = _REDUCE, size: int = 0
) -> Array:
    size = min(size or machine.batch.subgroup_size, machine.batch.subgroup_size)
    machine.budget.charge_access(machine.batch.width // 2)
    rows = np.reshape(np.where(machine.active.flags, data, identity), (-1, size))
    scanned = ufunc.accumulate(rows, axis=1, dtype=rows.dtype)
    if kind == _EXCLUSIVE_SCAN:
        return np.insert(scanned[:, :-1], 0, identity, axis=1).ravel()
    return scanned.ravel() if kind == _INCLUSIVE_SCAN else np.repeat(scanned[:, -1], size)


def _fold_doubt(
    machine: Machine, result: Array, scalar: Scalar, kind: int = _REDUCE, size: int = 0
) -> Scalar:
    if type(scalar) is not Suspect:
        return result
    origin = _fold(machine, np.maximum, np.int64(0), scalar.origin * (scalar.doubt != 0), kind, size)
    return spoiled(result, origin != 0, origin)


def _arithmetic(ufunc: np.ufunc, identity: Callable[[np.dtype], object], sign: str = "") -> Handler:
    def handler(machine: Machine, instruction: Instruction) -> Step:
        _, kind, value, *cluster = instruction.operands
        size = machine.integer(cluster[0]) if cluster else 0
        declared = machine.types[instruction.type_id].dtype
        dtype = np.dtype(f"{sign}{8 * declared.itemsize}") if sign else declared
        start = np.asarray(identity(dtype)).astype(dtype)

        def fold(scalar: Scalar) -> Scalar:
            result = _fold(machine, ufunc, start, data_of(scalar).view(dtype), kind, size).view(declared)
            if size > machine.batch.subgroup_size:
                action = f"reduces a cluster of {size} in a subgroup of {machine.batch.subgroup_size}"
                return mark_undefined(machine.checks.doubts, instruction.site, machine.active, result, action)
            return _fold_doubt(machine, result, scalar, kind, size)

        return machine.assign(instruction, partial(each_scalar, fold), [value])

    return handler


def _first_active(machine: Machine) -> Array:
    return machine.active.first_within(machine.batch.subgroup_size)


def _take(machine: Machine, instruction: Instruction, value: Value, source: Array) -> Value:
    """From the lane with that number in the subgroup."""
    batch, size = machine.batch, machine.batch.subgroup_size
    exists = (source >= 0) & (source < size)
    lanes = batch.lanes - _own_number(machine) + source * exists
    machine.budget.charge_access(batch.width // 2)

    def take(scalar: Scalar) -> Scalar:
        if type(scalar) is Suspect:
            return Suspect(take(scalar.data), take(scalar.doubt), take(scalar.origin))
        return scalar[lanes] if scalar.ndim else scalar

    absent = machine.active.where(~(exists & machine.active.flags[lanes]))
    action = f"takes a value from lane {{0}} of its subgroup of {size}, where no invocation is active"
    return mark_undefined(
        machine.checks.doubts, instruction.site, absent, each_scalar(take, value), action, [source]
    )


def _shuffle(source: Function) -> _Handler:
    """`source` is of the lane's own number and the operand."""

    def shuffle(machine: Machine, instruction: Instruction, value: Value, operand: Scalar) -> Value:
        numbers = source(_own_number(machine), data_of(operand).astype(np.int64))
        return inherit(_take(machine, instruction, value, numbers), [operand])

    return shuffle


def _rotate(
    machine: Machine, instruction: Instruction, value: Value, delta: Scalar, *cluster: Scalar
) -> Value:
    size = int(cluster[0]) if cluster else machine.batch.subgroup_size
    return _shuffle(lambda own, by: own - own % size + (own + by) % size)(machine, instruction, value, delta)


def _broadcast_first(machine: Machine, instruction: Instruction, value: Value) -> Value:
    return _take(machine, instruction, value, _first_active(machine))


def _vote(ufunc: np.ufunc) -> _Handler:
    def vote(machine: Machine, instruction: Instruction, flag: Scalar) -> Scalar:
        return _fold_doubt(machine, _fold(machine, ufunc, np.bool_(ufunc.identity), data_of(flag)), flag)

    return vote


def _all_equal(machine: Machine, instruction: Instruction, value: Value) -> Scalar:
    pairs = zip(components(value), components(_broadcast_first(machine, instruction, value)), strict=True)
    equal = np.all(np.broadcast_arrays(*(data_of(own) == data_of(first) for own, first in pairs)), axis=0)
    return _vote(np.logical_and)(machine, instruction, inherit(equal, scalars_in(value)))


def _ballot(machine: Machine, instruction: Instruction, flag: Scalar) -> Value:
    own = _own_number(machine)
    bit = (data_of(flag) << own % 32).astype(np.uint32)
    words = (_fold(machine, np.bitwise_or, np.uint32(0), bit * (own // 32 == word)) for word in range(4))
    return tuple(_fold_doubt(machine, word, flag) for word in words)


def _of_ballot(function: Function, undefined: str = "") -> _Handler:
    """`function` is of a row of bits for each lane, the lane's own number, and any other operand."""

    def read(machine: Machine, instruction: Instruction, ballot: Value, *rest: Scalar) -> Scalar:
        width, size = machine.batch.width, machine.batch.subgroup_size
        words = np.stack([np.broadcast_to(data_of(word), width) for word in ballot], axis=1)
        bits = np.unpackbits(words.view(np.uint8), axis=1, count=size, bitorder="little")
        machine.budget.charge_access(bits.size // 4)
        result = function(bits, _own_number(machine), *map(data_of, rest))
        result = result.astype(machine.types[instruction.type_id].dtype)
        if undefined:
            empty = machine.active.where(bits.sum(axis=1) == 0)
            result = mark_undefined(machine.checks.doubts, instruction.site, empty, result, undefined)
        return inherit(result, (*ballot, *rest))

    return read


def _bit(bits: Array, number: Scalar) -> Array:
    return np.asarray((bits & (np.arange(bits.shape[1]) == np.reshape(number, (-1, 1)))).any(axis=1))


def _count_bits(machine: Machine, instruction: Instruction) -> Step:
    _, kind, ballot = instruction.operands

    def count(bits: Array, own: Array) -> Array:
        ends = {_INCLUSIVE_SCAN: own + 1, _EXCLUSIVE_SCAN: own}.get(kind, own + _BALLOT_BITS)
        return np.asarray((bits & (np.arange(bits.shape[1]) < ends[:, None])).sum(axis=1))

    return machine.assign(instruction, partial(_of_ballot(count), machine, instruction), [ballot])


def _agreeing(function: _Handler, position: int, what: str, size: int = 0) -> _Handler:
    """One operand must be the same throughout a subgroup, or throughout so many lanes of it."""

    def checked(machine: Machine, instruction: Instruction, *operands: Value) -> Value:
        lanes = min(size or machine.batch.subgroup_size, machine.batch.subgroup_size)
        for scalar in scalars_in(operands[position]):
            check_uniform(machine.checks.report, instruction.site, machine.active, scalar, lanes, what)
        return function(machine, instruction, *operands)

    return checked


def _scoped(function: _Handler, skipped: int = 1) -> Handler:
    """The first operand is the scope, but in the instructions of the older extensions."""
    return lambda machine, each: machine.assign(
        each, partial(function, machine, each), each.operands[skipped:]
    )


_SHUFFLE = _shuffle(lambda own, number: own * 0 + number)
_BROADCAST = _agreeing(_SHUFFLE, 1, "the lane that they broadcast from; subgroupShuffle() allows that")
_QUAD_SHUFFLE = _shuffle(lambda own, number: own - own % 4 + number)
_EMPTY = "looks for a bit in an empty ballot"
_GROUP: dict[str, Handler] = {
    "Elect": _scoped(lambda machine, _: _own_number(machine) == _first_active(machine)),
    "All": _scoped(_vote(np.logical_and)),
    "Any": _scoped(_vote(np.logical_or)),
    "AllEqual": _scoped(_all_equal),
    "Broadcast": _scoped(_BROADCAST),
    "Shuffle": _scoped(_SHUFFLE),
    "BroadcastFirst": _scoped(_broadcast_first),
    "ShuffleXor": _scoped(_shuffle(np.bitwise_xor)),
    "ShuffleUp": _scoped(_shuffle(np.subtract)),
    "ShuffleDown": _scoped(_shuffle(np.add)),
    "RotateKHR": _scoped(_agreeing(_rotate, 1, "how far they rotate")),
    "QuadBroadcast": _scoped(
        _agreeing(_QUAD_SHUFFLE, 1, "the lane of their quad that they broadcast from", 4)
    ),
    "QuadSwap": _scoped(_shuffle(lambda own, direction: own ^ direction + 1)),
    "Ballot": _scoped(_ballot),
    "InverseBallot": _scoped(_agreeing(_of_ballot(_bit), 0, "the ballot that they invert")),
    "BallotBitExtract": _scoped(_of_ballot(lambda bits, own, number: _bit(bits, number))),
    "BallotBitCount": _count_bits,
    "BallotFindLSB": _scoped(_of_ballot(lambda bits, own: bits.argmax(axis=1), _EMPTY)),
    "BallotFindMSB": _scoped(
        _of_ballot(lambda bits, own: bits.shape[1] - 1 - bits[:, ::-1].argmax(axis=1), _EMPTY)
    ),
    **dict.fromkeys(("IAdd", "FAdd"), _arithmetic(np.add, lambda _: 0)),
    **dict.fromkeys(("IMul", "FMul"), _arithmetic(np.multiply, lambda _: 1)),
    "SMin": _arithmetic(np.minimum, lambda dtype: (1 << 8 * dtype.itemsize - 1) - 1, "int"),
    "SMax": _arithmetic(np.maximum, lambda dtype: -(1 << 8 * dtype.itemsize - 1), "int"),
    "UMin": _arithmetic(np.minimum, lambda _: -1, "uint"),
    "UMax": _arithmetic(np.maximum, lambda _: 0, "uint"),
    "FMin": _arithmetic(np.fmin, lambda _: np.inf),
    "FMax": _arithmetic(np.fmax, lambda _: -np.inf),
    **dict.fromkeys(("BitwiseAnd", "LogicalAnd"), _arithmetic(np.bitwise_and, lambda _: -1)),
    **dict.fromkeys(("BitwiseOr", "LogicalOr"), _arithmetic(np.bitwise_or, lambda _: 0)),
    **dict.fromkeys(("BitwiseXor", "LogicalXor"), _arithmetic(np.bitwise_xor, lambda _: 0)),
}
TABLE: dict[str, Handler] = {
    **{f"OpGroupNonUniform{name}": handler for name, handler in _GROUP.items()},
    "OpSubgroupAllKHR": _scoped(_vote(np.logical_and), 0),
    "OpSubgroupAnyKHR": _scoped(_vote(np.logical_or), 0),
    "OpSubgroupAllEqualKHR": _scoped(_all_equal, 0),
    "OpSubgroupBallotKHR": _scoped(_ballot, 0),
    "OpSubgroupFirstInvocationKHR": _scoped(_broadcast_first, 0),
    "OpSubgroupReadInvocationKHR": _scoped(_BROADCAST, 0),
}
