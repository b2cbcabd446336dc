"""Intervals: what a right kernel may give for each element, carried through each step that rounds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array, Spread

BLOCK = 2**16  # elements at a time, so that temporaries stay in the cache


@dataclass(frozen=True)
class Arithmetic:
    """What a kernel is taken to compute in."""

    working: str = "float32"  # the type of elementwise steps
    summing: str = "float32"  # the type of sums
    truncates: bool = False  # sums may be cut toward zero, as on matrix units
    # For an estimated bound, which cannot see these in the reference:
    has_trigonometry: bool = False  # whose built-ins have only 11 bits
    has_coordinates: bool = False  # a float becomes an integer, as in resampling
    # Where finite operands have no finite result that fits, as in log(-1), any output passes.
    excuses_undefined: bool = False
    # The most that a 16-bit `working` type may add to the error of an angle.
    angle_limit: float = float("inf")


@dataclass(frozen=True)
class Rules:
    """What is known of the kernel and of its data."""

    # A user's shader is held to what Vulkan promises: rounding in either direction, the built-in
    # functions' errors, float16 arithmetic, and either zero.
    vulkan: bool = False
    zero_mean: frozenset[str] = frozenset()  # the inputs that are independent reals, symmetric about zero
    spread: Spread | None = None
    arithmetic: Arithmetic = Arithmetic()  # for a traced formula


@dataclass(frozen=True)
class Expected:
    """Arrays of one shape. A complex output has a last axis for its real and imaginary parts."""

    want: Array
    low: Array  # NaN where only NaN is right
    high: Array
    nan: Array  # where NaN is right as well
    signed: bool = False  # where only zero is right, its sign must be that of `want`
    norm_limit: float | None = None  # on the L2 norm of all errors
    # Where either infinity is right as well, but no number on the way there. `in_blocks` drops it.
    infinite: Array | None = None

    @classmethod
    def exactly(cls, want: Array) -> Self:
        return cls(want, want, want, np.zeros(want.shape, bool))

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.want, self.low, self.high, self.nan

    def map(self, function: Callable[[Array], Array]) -> Self:
        want, low, high, nan = (function(array) for array in self.arrays)
        infinite = None if self.infinite is None else function(self.infinite)
        return replace(self, want=want, low=low, high=high, nan=nan, infinite=infinite)

    def widened(self, slack: Array | float) -> Self:
        """An infinite end stays as it is."""
        low = np.where(np.isfinite(self.low), self.low - slack, self.low)
        return replace(self, low=low, high=np.where(np.isfinite(self.high), self.high + slack, self.high))

    def including(self, low: Array, high: Array) -> Self:
        """The least interval that also holds this one."""
        nan = self.nan | np.isnan(self.low) | np.isnan(low)
        return replace(self, low=np.fmin(self.low, low), high=np.fmax(self.high, high), nan=nan)

    def freed(self, where: Array) -> Self:
        """Any output passes in these elements."""
        if not where.any():
            return self
        low, high = (np.where(where, -np.inf, self.low), np.where(where, np.inf, self.high))
        return replace(self, low=low, high=high, nan=self.nan | where, norm_limit=None)

    @property
    def is_free(self) -> Array:
        return np.asarray((self.low == -np.inf) & (self.high == np.inf))

    def admits(self, got: Array) -> Array:
        with np.errstate(invalid="ignore"):  # which a NaN of bfloat16 sets
            right: Array = (self.low <= got) & (got <= self.high)
        if type_of(got).is_float:
            right = right | np.isnan(got) & (self.nan | np.isnan(self.low))
            if self.infinite is not None:
                right |= np.isinf(got) & self.infinite
            if self.signed:
                right &= (got != 0) | (self.low != self.high) | (np.signbit(got) == np.signbit(self.want))
        return right

    def norm_error(self, got: Array) -> float | None:
        """The L2 norm of all errors, if that is past its limit."""
        if self.norm_limit is None:
            return None
        error = float(np.linalg.norm(np.nan_to_num(got - self.want, posinf=0, neginf=0)))
        return error if error > self.norm_limit else None


def as_parts(array: Array) -> Array:
    """A complex array as reals, with a last axis for the two parts; any other as it is."""
    return np.stack([array.real, array.imag], axis=-1) if type_of(array).is_complex else array


def unit(dtype: str) -> float:
    """The unit roundoff u: half the gap between 1 and the next number."""
    return type_of(dtype).unit


def least_normal(dtype: str) -> float:
    return type_of(dtype).least_normal


def ulp(values: Array, dtype: str) -> Array:
    """The gap between numbers of that type at each value's magnitude, in float64."""
    magnitude = np.maximum(np.abs(values, dtype=np.float64), least_normal(dtype))
    power = (np.asarray(magnitude).view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
    return np.asarray(power * (2 * unit(dtype)))


def round_down(values: Array, dtype: str) -> Array:
    nearest = values.astype(dtype)
    return np.where(nearest > values, np.nextafter(nearest, np.array(-np.inf, dtype)), nearest)


def round_up(values: Array, dtype: str) -> Array:
    return -round_down(-values, dtype)


def is_narrow(dtype: str) -> bool:
    """Whether it is a float of 16 bits."""
    return type_of(dtype).is_float and type_of(dtype).summed_in.name != dtype


def is_denormal(values: Array, dtype: str) -> Array:
    return np.asarray((np.abs(values) < least_normal(dtype)) & (values != 0))


def flushed(values: Array, dtype: str) -> Array:
    return np.where(is_denormal(values, dtype), values * 0, values)


def without_denormals(values: Array, dtype: str) -> Array:
    """Each is raised to the least normal number, since a device may flush it and that widens every bound."""
    denormal = is_denormal(values, dtype)
    if not denormal.any():
        return values
    return np.where(denormal, np.sign(values) * least_normal(dtype), values).astype(values.dtype)


def stored(expected: Expected, dtype: str, rules: Rules) -> Expected:
    """The interval after rounding to a type. Rounding keeps order, so it is enough to round the ends."""
    low, high = expected.low, expected.high
    if rules.vulkan:
        low, high = round_down(low, dtype), round_up(high, dtype)
    else:  # a narrow float is rounded from a float32, so twice
        first = type_of(dtype).summed_in.name
        low, high = (end.astype(first).astype(dtype) for end in (low, high))
    if np.isinf(low).any() or np.isinf(high).any():  # an error must not pass for an overflow
        largest = np.array(type_of(dtype).largest, dtype)
        fits = np.abs(expected.want) <= type_of(dtype).largest
        low = np.where(fits & np.isfinite(expected.low), np.maximum(low, -largest), low)
        high = np.where(fits & np.isfinite(expected.high), np.minimum(high, largest), high)
    # A denormal may be flushed. Hardware may decide before it rounds, so look at the ends as they were.
    tiny = least_normal(dtype)
    low = np.where((expected.low < tiny) & (low > 0), 0, low)
    high = np.where((expected.high > -tiny) & (high < 0), 0, high)
    return replace(expected, low=low, high=high)


def blocks(shape: tuple[int, ...]) -> Iterator[tuple[int | slice, ...]]:
    """Indices that cut an array of this shape into pieces of at most BLOCK elements."""
    axis, inner = len(shape) - 1, 1
    while axis > 0 and inner * shape[axis] <= BLOCK:
        axis, inner = axis - 1, inner * shape[axis]
    step = BLOCK // inner
    for outer in np.ndindex(shape[:axis]):
        for start in range(0, shape[axis], step):
            yield (*outer, slice(start, start + step))


def in_blocks(function: Callable[..., Expected], *arrays: Array) -> Expected:
    """Apply an elementwise function to arrays that broadcast, with no temporary of their full size."""
    whole = np.broadcast_arrays(*arrays)
    shape = whole[0].shape
    if whole[0].size <= BLOCK:
        return function(*(array.ravel() for array in whole)).map(lambda array: array.reshape(shape))
    first = function(*(array.flat[:1] for array in whole))
    result = first.map(lambda array: np.empty(shape, array.dtype))
    for block in blocks(shape):
        piece = function(*(array[block].ravel() for array in whole))
        for target, source in zip(result.arrays, piece.arrays, strict=True):
            target[block] = source.reshape(target[block].shape)
        result = replace(result, signed=result.signed and piece.signed)
    return result


def near_naive(got: Array, slack: Array, dtype: str, rules: Rules) -> Expected:
    """Around the naive kernel's output, which has been rounded to `dtype` itself."""
    got, slack = got.astype(np.float64), np.nan_to_num(slack, nan=0, posinf=np.inf)
    rounding = np.where(slack > 0, ulp(got, dtype) + least_normal(working_type(dtype, rules)), 0)
    return stored(Expected.exactly(got).widened(slack + rounding), dtype, rules)


def working_type(dtype: str, rules: Rules) -> str:
    """The built-in kernels compute in float32. A user's shader may do so in the type that it stores.

    No device has bfloat16 arithmetic outside its matrix units.
    """
    return dtype if rules.vulkan and dtype != "bfloat16" else "float32"
