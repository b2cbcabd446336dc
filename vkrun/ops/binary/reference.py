"""The binary references. A float operation is one row: its function, and its error in ULP."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array
from vkrun.ir.problem import Problem
from vkrun.numerics import sums
from vkrun.numerics.intervals import (
    Expected,
    Rules,
    as_parts,
    flushed,
    in_blocks,
    is_denormal,
    least_normal,
    near_naive,
    stored,
    ulp,
    unit,
    working_type,
)

Function = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Row:
    function: Function
    ulps: float = 0  # 0: correctly rounded
    exact: Function | None = None  # where the result must be exact, if it is representable
    built_in_ulps: Callable[[Array, Array, str], Array | int] | None = None  # what Vulkan allows, by type
    chooses: Callable[[Array, Array], tuple[Array | bool, Array | bool]] | None = None  # where y is a; is b
    signed: bool = True  # a zero has NumPy's sign


def _whole(values: Array) -> Array:
    return np.asarray(values == np.floor(values))


def _built_in_pow(a: Array, b: Array, _: str) -> Array:
    """exp2(b * log2(a)), where log2 is within 3 ULP or, near 1, within 2^-21."""
    return np.asarray(4 + np.nan_to_num(8 * np.abs(b * np.log2(np.abs(a))) + 6 * np.abs(b), posinf=0))


FLOATS = {
    "add": Row(np.add),
    "sub": Row(np.subtract),
    "mul": Row(np.multiply),
    "div": Row(np.divide, 2.5),
    "floor_div": Row(np.floor_divide, 5, exact=lambda a, b: np.abs(a) < np.abs(b) * 2**19),
    "mod": Row(np.mod),
    "pow": Row(np.power, 4, lambda a, b: _whole(b) | (a == 1), _built_in_pow),
    "maximum": Row(np.maximum, chooses=lambda a, b: (a >= b, b >= a), signed=False),
    "minimum": Row(np.minimum, chooses=lambda a, b: (a <= b, b <= a), signed=False),
    "squared_difference": Row(lambda a, b: np.square(a - b), 2, lambda a, b: _whole(a) & _whole(b)),
    "atan2": Row(np.arctan2, 4, built_in_ulps=lambda a, b, dtype: 5 if dtype == "float16" else 4096),
    "prelu": Row(lambda a, b: np.where(a >= 0, a, a * b), chooses=lambda a, b: (a >= 0, False)),
    "elu_grad": Row(lambda a, b: np.where(b >= 0, a, a * (b + 1)), 1, lambda a, b: _whole(b) | (b >= 0)),
}
_OF_WHOLE_QUOTIENT: dict[str, Callable[[Array, Array, Array], Array]] = {
    "floor_div": lambda a, b, whole: whole,
    "mod": lambda a, b, whole: a - b * whole,
}
COMPLEX = ("add", "sub", "mul", "div", "pow", "squared_difference", "equal", "not_equal")
PREDICATES: dict[str, Function] = {
    name: getattr(np, name)
    for name in (
        *("equal", "not_equal", "greater", "greater_equal", "less", "less_equal"),
        *("logical_and", "logical_or", "logical_xor"),
    )
}


def _truncating_divide(a: Array, b: Array) -> Array:
    return np.asarray(a // b + ((a % b != 0) & ((a < 0) != (b < 0))))


def _integer_power(a: Array, b: Array) -> Array:
    negative = b < 0
    return np.where(negative & (np.abs(a) != 1), 0, np.power(a, np.where(negative, b & 1, b)))


# NumPy wraps, and gives 0 for a division by zero, as the operations do. The rest are as for floats.
INTEGERS: dict[str, Function] = {"div": _truncating_divide, "pow": _integer_power}


def expect_binary(problem: Problem, a: Array, b: Array, rules: Rules) -> Expected:
    op, output, dtype = problem.op, type_of(problem.outputs["y"].dtype), type_of(problem.inputs["a"].dtype)
    if any(type_of(spec.dtype).is_complex for spec in problem.inputs.values()):
        if op not in COMPLEX:
            raise ProblemError(f"there is no reference for {op} on complex numbers", ("op",))
        if not dtype.is_complex:
            raise ProblemError("y takes the type of a, so a must be complex as b is", ("inputs", "a"))
    evaluate: Callable[..., Expected]
    if op in PREDICATES:
        evaluate = lambda a, b: Expected.exactly(PREDICATES[op](a, b))  # noqa: E731
    elif output.is_complex:
        return _complex(op, a, b, output.part.name, rules)
    elif output.is_float:
        evaluate = partial(_real, op, output.name, rules)
    else:
        mixed = type_of(a).is_float or type_of(b).is_float
        function = FLOATS[op].function if mixed else INTEGERS.get(op, FLOATS[op].function)
        a, b = (x.view(np.uint8) if x.dtype == bool else x for x in (a, b))
        evaluate = lambda a, b: Expected.exactly(function(a, b).astype(output.name))  # noqa: E731
    if dtype.is_float:
        evaluate = partial(_with_flushing, evaluate, dtype.name)
    return in_blocks(evaluate, a, b)


def expect_naive(problem: Problem, a: Array, b: Array, y: Array, rules: Rules) -> Expected:
    """`y` is the naive kernel's."""
    output = type_of(y)
    if not output.is_inexact:
        return Expected.exactly(y)
    dtype = output.part.name
    if output.is_complex:
        size = np.abs(a) * np.abs(b) if problem.op == "mul" else np.zeros(())
        error = 2 * sums.worst_slack(np.asarray(size)[..., None], 1, dtype)
        return in_blocks(partial(near_naive, dtype=dtype, rules=rules), as_parts(y), error)

    def near(y: Array, a: Array, b: Array) -> Expected:
        own = FLOATS[problem.op].ulps * ulp(y, "float32")
        working = working_type(dtype, rules)
        error = own + slack(problem.op, a, b, y, working, rules)
        if rules.vulkan and problem.op in _OF_WHOLE_QUOTIENT:
            span = _with_rounded_quotient(problem.op, Expected.exactly(y.astype(np.float64)), a, b, working)
            error = error + (span.high - span.low)
        return near_naive(y, error, dtype, rules)

    return in_blocks(near, y, a, b)


def _with_flushing(evaluate: Callable[..., Expected], dtype: str, *operands: Array) -> Expected:
    """Also admit what comes of taking any of the denormal operands for zero."""
    result = evaluate(*operands)
    variants = [operands]
    for number, operand in enumerate(operands):
        if is_denormal(operand, dtype).any():
            variants += [(*each[:number], flushed(operand, dtype), *each[number + 1 :]) for each in variants]
    for variant in variants[1:]:
        other = evaluate(*variant)
        result = replace(result, nan=result.nan | other.nan, signed=False).including(other.low, other.high)
    return result


def _real(op: str, dtype: str, rules: Rules, a: Array, b: Array) -> Expected:
    row = FLOATS[op]
    a, b = (np.multiply(x, 1, dtype=np.float64) for x in (a, b))  # quiet, or pow(1, NaN) may be NaN
    result = Expected.exactly(row.function(a, b))
    if row.chooses:
        # A comparison may take a denormal for zero, and the operand that it chooses still pass as it came.
        chosen = row.chooses(flushed(a, dtype), flushed(b, dtype))
        for operand, is_chosen in zip((a, b), chosen, strict=True):
            passed = np.where(is_chosen, operand, result.want)
            result = result.including(passed, passed)
    if rules.vulkan and op in _OF_WHOLE_QUOTIENT:
        result = _with_rounded_quotient(op, result, a, b, working_type(dtype, rules))
    if row.ulps or rules.vulkan:
        result = result.widened(slack(op, a, b, result.want, working_type(dtype, rules), rules))
    return replace(stored(result, dtype, rules), signed=row.signed and not rules.vulkan)


def _with_rounded_quotient(op: str, result: Expected, a: Array, b: Array, dtype: str) -> Expected:
    """GLSL's a / b may round across a whole number, or be flushed, and floor() then gives the next one."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    quotient, error = np.abs(a / b), FLOATS["div"].ulps * ulp(a / b, dtype)
    for size in (flushed(np.maximum(quotient - error, 0), dtype), quotient + error):
        other = _OF_WHOLE_QUOTIENT[op](a, b, np.floor(np.copysign(size, a / b)))
        applies = np.isfinite(quotient) & (quotient > 0)
        result = result.including(np.where(applies, other, result.low), np.where(applies, other, result.high))
    return result


def slack(op: str, a: Array, b: Array, want: Array, dtype: str, rules: Rules) -> Array:
    """How far from `want` the operation may land when it is worked out in `dtype`."""
    row = FLOATS[op]
    if rules.vulkan and op == "mod":  # a - b * floor(a / b)
        return 4 * ulp(np.abs(a) + np.abs(want), dtype)
    exact = want == 0
    if rules.vulkan and row.built_in_ulps:
        return np.where(exact, 0, row.built_in_ulps(a, b, dtype) * ulp(want, dtype))
    if row.exact:
        exact |= row.exact(a, b) & (want.astype(dtype) == want)
    return np.where(exact, 0, row.ulps * ulp(want, dtype))


def _complex(op: str, a: Array, b: Array, dtype: str, rules: Rules) -> Expected:
    # The last axis is the result's part. A product is (ar*br + -ai*bi, ar*bi + ai*br).
    if op == "mul":
        operands = [(a.real, a.real), (b.real, b.imag), (-a.imag, a.imag), (b.imag, b.real)]
        evaluate = partial(_sum_of_two_products, dtype, rules)
    elif op in ("add", "sub"):
        operands = [(a.real, a.imag), (b.real, b.imag)]
        evaluate = partial(_real, op, dtype, rules)
    else:
        return _other_complex(op, a, b, dtype, rules)
    return in_blocks(partial(_with_flushing, evaluate, dtype), *(np.stack(pair, -1) for pair in operands))


def _sum_of_two_products(dtype: str, rules: Rules, *operands: Array) -> Expected:
    p, q, r, s = (operand.astype(np.float64) for operand in operands)
    terms = np.stack([p * q, r * s])
    finite = np.where(np.isfinite(terms), terms, 0)
    size = np.abs(finite).sum(axis=0)
    exact = _whole(finite).all(axis=0) & (size < sums.exact_below(1, dtype))
    slack = np.where(exact, 0, sums.worst_slack(size, 1, dtype) + 2 * least_normal(dtype))
    result = sums.with_overflow(Expected.exactly(finite.sum(axis=0)).widened(slack), size, dtype)
    return stored(sums.with_infinite_terms(result, (terms - finite).sum(axis=0)), dtype, rules)


def _other_complex(op: str, a: Array, b: Array, dtype: str, rules: Rules) -> Expected:
    """Only a user's shader has these. Both parts are held to a few u of the modulus."""
    want = FLOATS[op].function(a.astype(np.complex128), b.astype(np.complex128))
    slack = 16 * unit(dtype) * np.abs(want)[..., None]
    return stored(Expected.exactly(as_parts(np.asarray(want))).widened(slack), dtype, rules)
