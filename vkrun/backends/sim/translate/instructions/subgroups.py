"""Votes, ballots, shuffles, reductions and scans. Only the active lanes of a subgroup take part."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce

from vkrun.backends.sim.jit.builder import BOOL, DOUBLE, INT, LONG, Value
from vkrun.backends.sim.runtime import subgroups
from vkrun.backends.sim.runtime.subgroups import EXCLUSIVE_SCAN, FIRST_ACTIVE, INCLUSIVE_SCAN, REDUCE, Fold
from vkrun.backends.sim.sites import Unmodelled
from vkrun.backends.sim.translate.built_ins import BALLOT, lane_number, own_bit
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.barriers import gather
from vkrun.backends.sim.translate.instructions.bits import highest_bit
from vkrun.backends.sim.translate.instructions.elementwise import Function, Operation
from vkrun.backends.sim.translate.types import Number, integer
from vkrun.backends.sim.translate.values import (
    Result,
    Scalar,
    components,
    each_scalar,
    inherit,
    mask_of,
    move_bits,
    origin_of,
    scalars_in,
)
from vkrun.spirv.code import Instruction

_CLUSTERED_REDUCE = 3
_SIGN = 1 << 63
_FLAG = integer(1)
_Handler = Callable[..., Result]  # of the context and the operands' values


def _bring(t: Context, scalar: Scalar, word: Value) -> None:
    t.put("data", 0, word)
    if t.tracks:
        t.put("origins", 0, origin_of(scalar))


def _answer(t: Context, data: Value) -> Scalar:
    return Scalar(data, t.get("results", 1) if t.tracks else None)


def _fold(
    t: Context,
    scalar: Scalar,
    number: Number,
    fold: Fold,
    signed: bool = False,
    kind: int = REDUCE,
    cluster: int = 0,
) -> Scalar:
    """The library compares signed words, so an unsigned one travels with its highest bit flipped."""
    flip = _SIGN if fold in (Fold.MIN, Fold.MAX) and not signed else 0
    if number.is_real:
        word = t.decoded(scalar.data, number).resize(DOUBLE).bits()
        identity = t.builder.constant(DOUBLE, (0.0, 1.0, math.inf, -math.inf)[fold]).bits()
    else:
        least = -(1 << number.width - 1) if signed else 0
        word = scalar.data.resize(LONG, signed) ^ flip
        identity = t.long((0, 1, least + (1 << number.width) - 1, least, -1, 0, 0)[fold] ^ flip)
    _bring(t, scalar, word)
    size = cluster or t.pipeline.subgroup_size
    gather(t, subgroups.fold, t.site(), fold + Fold.REAL * number.is_real, identity, kind, size, number.form)
    if number.is_real:
        return _answer(t, t.encoded(t.get("results", 0, DOUBLE), number))
    return _answer(t, (t.get("results") ^ flip).resize(number.held_as))


def _arithmetic(fold: Fold, signed: bool, t: Context, instruction: Instruction) -> Result:
    _, kind, value, *rest = instruction.operands
    if kind > _CLUSTERED_REDUCE:
        raise Unmodelled(instruction, "over a partition")
    number, size = t.types[instruction.type_id].number, t.pipeline.subgroup_size
    cluster = t.integer(rest[0]) if rest else 0
    kind = REDUCE if kind == _CLUSTERED_REDUCE else kind
    result = each_scalar(lambda each: _fold(t, each, number, fold, signed, kind, cluster), t.value(value))
    phrase = f"reduces a cluster of {cluster} in a subgroup of {size}"
    return t.undefined(result, t.builder.constant(BOOL, cluster > size), phrase)


def _take(t: Context, value: Result, source: Value) -> Result:
    """From the lane with that number in the subgroup."""
    size = t.pipeline.subgroup_size
    phrase = f"takes a value from lane {{0}} of its subgroup of {size}, where no invocation is active"

    def take(scalar: Scalar) -> Scalar:
        bits = scalar.data.bits()
        _bring(t, scalar, bits.resize(LONG))
        if t.tracks:
            t.put("masks", 0, mask_of(scalar).resize(LONG))
        gather(t, subgroups.shuffle, t.site(phrase), source)
        taken = _answer(t, t.get("results").resize(bits.type).view(scalar.data.type))
        taken.mask = t.get("results", 2).resize(bits.type) if t.tracks else None
        return taken

    return each_scalar(take, value)


def _shuffle(source: Function) -> _Handler:
    """`source` is of the lane's own number and the operand."""

    def shuffle(t: Context, value: Result, operand: Scalar) -> Result:
        return inherit(_take(t, value, source(lane_number(t), operand.data.resize(LONG))), [operand])

    return shuffle


def _rotate(t: Context, value: Result, delta: Scalar, *cluster: Scalar) -> Result:
    last = (cluster[0].data.constant or 1 if cluster else t.pipeline.subgroup_size) - 1
    return _shuffle(lambda own, by: own & ~last | own + by & last)(t, value, delta)


def _broadcast_first(t: Context, value: Result) -> Result:
    return _take(t, value, t.long(FIRST_ACTIVE))


def _elect(t: Context) -> Scalar:
    own = lane_number(t)
    return Scalar(_broadcast_first(t, Scalar(own)).data.equals(own))


def _vote(fold: Fold, cluster: int = 0) -> _Handler:
    return lambda t, flag: _fold(t, flag, _FLAG, fold, cluster=cluster)


def _all_equal(t: Context, value: Result) -> Result:
    numbers = [t.type_of(t.instruction.operands[-1]).number] * 2
    pairs = zip(components(value), components(_broadcast_first(t, value)), strict=True)
    alike = [Operation(Value.equals).apply(t, numbers, _FLAG, *pair) for pair in pairs]
    return _vote(Fold.AND)(t, inherit(Scalar(reduce(operator.and_, (each.data for each in alike))), alike))


def _ballot(t: Context, flag: Scalar) -> Result:
    _bring(t, flag, flag.data.resize(LONG))
    gather(t, subgroups.ballot, t.site())

    def word(bits: int, mask: int, shift: int) -> Scalar:
        whole = _answer(t, t.get("results", bits))
        whole.mask = t.get("results", mask) if t.tracks else None
        return move_bits(lambda each: (each >> shift).resize(INT), whole)

    return tuple(word(*half, shift) for half in ((0, 2), (3, 4)) for shift in (0, 32))


def _of_ballot(function: Function, relevant: Function | None = None, undefined: str = "") -> _Handler:
    """`function` is of the bits that `relevant` gives, from the lane's own bit and any other operand."""

    def read(t: Context, ballot: Result, *rest: Scalar) -> Result:
        def join(*words: Value) -> Value:
            whole = reduce(operator.or_, (word.resize(BALLOT) << 32 * n for n, word in enumerate(words)))
            return whole & (1 << t.pipeline.subgroup_size) - 1

        kept = relevant(own_bit(t), *(each.data.resize(BALLOT) for each in rest)) if relevant else -1
        bits = move_bits(lambda *words: join(*words) & kept, *ballot)
        result = Scalar(function(bits.data).resize(t.types[t.instruction.type_id].number.held_as))
        return inherit(
            t.undefined(result, bits.data.equals(0), undefined) if undefined else result, (bits, *rest)
        )

    return read


def _count_bits(t: Context, instruction: Instruction) -> Result:
    _, kind, ballot = instruction.operands

    counted = {INCLUSIVE_SCAN: lambda own: own - 1 | own, EXCLUSIVE_SCAN: lambda own: own - 1}.get(kind)
    return _of_ballot(lambda bits: bits.intrinsic("ctpop"), counted)(t, t.value(ballot))


def _any_bit(bits: Value) -> Value:
    return bits.differs(0)


def agree(t: Context, operand: Value, what: str, cluster: int = 0) -> None:
    """An operand must be the same throughout a subgroup, or throughout so many lanes of it."""
    if operand.constant is None:
        gather(t, subgroups.agree, t.site(what), operand.resize(LONG), cluster or t.pipeline.subgroup_size)


def _agreeing(function: _Handler, position: int, what: str, cluster: int = 0) -> _Handler:
    def checked(t: Context, *operands: Result) -> Result:
        for scalar in scalars_in(operands[position]):
            agree(t, scalar.data, what, cluster)
        return function(t, *operands)

    return checked


def _scoped(function: _Handler, skipped: int = 1) -> Handler:
    """The first operand is the scope, but in the instructions of some extensions."""
    return lambda t, instruction: function(t, *map(t.value, instruction.operands[skipped:]))


_SHUFFLE = _shuffle(lambda own, number: number)
_BROADCAST = _agreeing(_SHUFFLE, 1, "the lane that they broadcast from; subgroupShuffle() allows that")
_QUAD_SHUFFLE = _shuffle(lambda own, number: number.compare("ult", 4).choose(own & ~3 | number, -1))
_EMPTY = "looks for a bit in an empty ballot"
_FOLDS = {
    Fold.ADD: ("IAdd", "FAdd"),
    Fold.MULTIPLY: ("IMul", "FMul"),
    Fold.MIN: ("SMin", "UMin", "FMin"),
    Fold.MAX: ("SMax", "UMax", "FMax"),
    Fold.AND: ("BitwiseAnd", "LogicalAnd"),
    Fold.OR: ("BitwiseOr", "LogicalOr"),
    Fold.XOR: ("BitwiseXor", "LogicalXor"),
}
_GROUP: dict[str, Handler] = {
    "Elect": _scoped(_elect),
    "All": _scoped(_vote(Fold.AND)),
    "Any": _scoped(_vote(Fold.OR)),
    "QuadAllKHR": _scoped(_vote(Fold.AND, 4), 0),
    "QuadAnyKHR": _scoped(_vote(Fold.OR, 4), 0),
    "AllEqual": _scoped(_all_equal),
    "Broadcast": _scoped(_BROADCAST),
    "Shuffle": _scoped(_SHUFFLE),
    "BroadcastFirst": _scoped(_broadcast_first),
    "ShuffleXor": _scoped(_shuffle(operator.xor)),
    "ShuffleUp": _scoped(_shuffle(operator.sub)),
    "ShuffleDown": _scoped(_shuffle(operator.add)),
    "RotateKHR": _scoped(_agreeing(_rotate, 1, "how far they rotate")),
    "QuadBroadcast": _scoped(
        _agreeing(_QUAD_SHUFFLE, 1, "the lane of their quad that they broadcast from", 4)
    ),
    "QuadSwap": _scoped(_shuffle(lambda own, direction: own ^ direction + 1)),
    "Ballot": _scoped(_ballot),
    "InverseBallot": _scoped(
        _agreeing(_of_ballot(_any_bit, lambda own: own), 0, "the ballot that they invert")
    ),
    "BallotBitExtract": _scoped(_of_ballot(_any_bit, lambda own, number: own.like(1) << (number & 127))),
    "BallotBitCount": _count_bits,
    "BallotFindLSB": _scoped(_of_ballot(lambda bits: highest_bit(bits & -bits), undefined=_EMPTY)),
    "BallotFindMSB": _scoped(_of_ballot(highest_bit, undefined=_EMPTY)),
    **{name: partial(_arithmetic, fold, name[0] == "S") for fold, names in _FOLDS.items() for name in names},
}
TABLE: dict[str, Handler] = {
    **{f"OpGroupNonUniform{name}": handler for name, handler in _GROUP.items()},
    "OpSubgroupAllKHR": _scoped(_vote(Fold.AND), 0),
    "OpSubgroupAnyKHR": _scoped(_vote(Fold.OR), 0),
    "OpSubgroupAllEqualKHR": _scoped(_all_equal, 0),
    "OpSubgroupBallotKHR": _scoped(_ballot, 0),
    "OpSubgroupFirstInvocationKHR": _scoped(_broadcast_first, 0),
    "OpSubgroupReadInvocationKHR": _scoped(_BROADCAST, 0),
}
