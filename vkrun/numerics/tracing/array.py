"""An array that knows, for each element, between which values a right kernel holds it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import ml_dtypes
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.tracing.arithmetic import Stepwise, Untraceable, count_step, current

Rule = Callable[..., Any]
R = TypeVar("R", bound=Rule)
# By the name of a NumPy function or ufunc, of a ufunc's method ("add.reduce"), or of an array's ("astype").
RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[R], R]:
    def register(function: R) -> R:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or "float" in dtype.name


class Traced(NDArrayOperatorsMixin):
    """`value` is the right answer, and a kernel's lies between `low` and `high`.

    Floats are held in float64, whichever `dtype` the formula sees. An element that is not `rounded` came of
    exact steps alone, so a comparison goes by its value. The four parts have one layout, so views work.
    """

    def __init__(self, value: Array, low: Array, high: Array, rounded: Array, dtype: np.dtype[Any]) -> None:
        self.value, self.low, self.high, self.rounded = map(np.asarray, (value, low, high, rounded))
        self.dtype = dtype
        self.origin = ""  # "exp" or "1 + exp", by which a division knows a logistic curve

    @classmethod
    def of(cls, value: Any, low: Any, high: Any, rounded: Any, dtype: Any) -> "Traced":
        """From new arrays, which may still have to be broadcast."""
        value, parts = np.asarray(value), list[Array]()
        for part in map(np.asarray, (value, low, high, rounded)):
            if not (part.shape == value.shape and part.flags.carray and id(part) not in map(id, parts)):
                part = np.full(value.shape, part)
            parts.append(part)
        return cls(parts[0], parts[1], parts[2], parts[3], np.dtype(dtype))

    @property
    def parts(self) -> tuple[Array, Array, Array, Array]:
        return self.value, self.low, self.high, self.rounded

    def map(self, move: Callable[[Array], Array]) -> "Traced":
        """For a function that only moves elements."""
        return Traced(move(self.value), move(self.low), move(self.high), move(self.rounded), self.dtype)

    @property
    def is_float(self) -> bool:
        return self.value.dtype.kind == "f"

    @property
    def ends(self) -> tuple[Array, Array]:
        """As a comparison or a rounding sees them."""
        return np.where(self.rounded, self.low, self.value), np.where(self.rounded, self.high, self.value)

    @property
    def radius(self) -> Array:
        """Zero for an infinity or a NaN that is certain."""
        return np.asarray(np.fmax(np.fmax(self.high - self.value, self.value - self.low), self._unknown))

    @property
    def _unknown(self) -> Array:
        return np.where(~np.isfinite(self.value) & (self.low < self.high), np.inf, 0)

    def certain(self, use: str) -> Array:
        """The plain array, for a use that cannot take both sides of a rounding."""
        if self.rounded.any():
            raise Untraceable(f"it {use}")
        return self.value.astype(self.dtype)

    shape = property(lambda self: self.value.shape)
    ndim = property(lambda self: self.value.ndim)
    size = property(lambda self: self.value.size)
    itemsize = property(lambda self: self.dtype.itemsize)
    T = property(lambda self: self.map(np.transpose))
    mT = property(lambda self: self.map(np.matrix_transpose))
    real = property(lambda self: self)

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator["Traced"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> "Traced":
        count_step()
        result: Traced = RULES["getitem"](self, key)
        return result

    def __setitem__(self, key: Any, new: Any) -> None:
        RULES["setitem"](self, key, new)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if not (method := RULES.get(f"ndarray.{name}") or RULES.get(name)):
            raise Untraceable(f"it uses an array's {name}")
        return partial(method, self)

    def __bool__(self) -> bool:
        return bool(lift(self != 0).certain("branches on a value that rounding may change"))

    def __int__(self) -> int:
        return int(self.astype(np.int64).certain("takes the int of a value that rounding may change"))

    def __index__(self) -> int:
        return self.certain("indexes by a value that rounding may change").__index__()

    def __float__(self) -> float:
        raise Stepwise("it computes with Python's floats")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self.is_float or (dtype is not None and is_float(np.dtype(dtype))):
            raise Untraceable("it hands an array to code outside NumPy, such as PyTorch's")
        return np.asarray(self.certain("hands on integers that rounding may change"), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        (out,), mask = keywords.pop("out", (None,)), True
        if method == "__call__":
            mask, dtype = keywords.pop("where", True), keywords.pop("dtype", None)
            operands = tuple(lift(each).astype(dtype) for each in operands) if dtype else operands
        if method == "outer":
            first, second = map(lift, operands)
            return ufunc(first[(..., *[None] * second.ndim)], second)
        result = _call(name, getattr(ufunc, method), operands, keywords)
        if out is None:
            return result
        if not isinstance(out, Traced):
            raise Untraceable("it writes into an array that was made outside it")
        if mask is not True:
            result = np.where(mask, result, out)
        if not out.ndim:  # `total += x` must not change the array that `total` was an element of
            return result
        out[...] = result
        return out

    def __array_function__(self, function: Rule, types: Any, arguments: Any, keywords: Any) -> Any:
        return _call(function.__name__, function, arguments, keywords)


def _call(name: str, function: Rule, arguments: Any, keywords: dict[str, Any]) -> Any:
    """A function that has no rule is exact if it makes integers from certain values."""
    count_step()
    if name in RULES:
        return RULES[name](*arguments, **keywords)
    result = function(*plain(arguments, f"calls {name}"), **plain(keywords, f"calls {name}"))
    results = result if isinstance(result, tuple) else (result,)
    if any(np.asarray(each).dtype.kind not in "biu" for each in results):
        raise Untraceable(f"it calls {name}")
    lifted = tuple(lift(each) if isinstance(each, np.ndarray) else each for each in results)
    return lifted if isinstance(result, tuple) else lifted[0]


def plain(thing: Any, use: str) -> Any:
    """With plain arrays in place of the traced ones, at any depth."""
    if isinstance(thing, dict):
        return {key: plain(each, use) for key, each in thing.items()}
    if isinstance(thing, list | tuple):
        return type(thing)(plain(each, use) for each in thing)
    return thing.certain(use) if isinstance(thing, Traced) else thing


def holds_traced(thing: Any) -> bool:
    return isinstance(thing, Traced) or (isinstance(thing, list | tuple) and any(map(holds_traced, thing)))


def representable(values: Array, dtype: str) -> Array:
    return np.asarray((values.astype(dtype) == values) | np.isnan(values))


def lift(thing: Any) -> Traced:
    """A constant of the formula, which a kernel holds rounded to its working type."""
    if isinstance(thing, Traced):
        return thing
    if holds_traced(thing):
        stacked: Traced = RULES["stack"]([lift(each) for each in thing])
        return stacked
    array = np.array(thing)
    if array.dtype.kind in "biu":
        return Traced.of(array, array, array, False, array.dtype)
    if not is_float(array.dtype):
        raise Untraceable(f"it computes with {array.dtype}")
    value, working = array.astype(np.float64), current().working
    rounded = ~representable(value, working)
    slack = np.where(rounded, 2 * type_of(working).unit * np.abs(value), 0)
    return Traced.of(value, value - slack, value + slack, rounded, array.dtype)


def as_traced(result: Any) -> Traced:
    """What a formula gave. Plain floats were computed out of sight, where their errors were not followed."""
    if not holds_traced(result) and np.asarray(result).dtype.kind not in "biu":
        raise Untraceable("it computes outside NumPy")
    return lift(result)


def given(array: Array) -> Traced:
    """An input. A device may flush a denormal."""
    if not is_float(array.dtype):
        return lift(array)
    value = array.astype(np.float64)
    denormal = (np.abs(value) < ml_dtypes.finfo(array.dtype).smallest_normal) & (value != 0)  # type: ignore[no-untyped-call]
    flushed = np.where(denormal, 0, value)
    return Traced.of(value, np.minimum(value, flushed), np.maximum(value, flushed), denormal, array.dtype)


def as_weight(x: Traced) -> Traced:
    """An input that a kernel may take from 1, as mix() does, which leaves a small one with fewer digits."""
    if not x.is_float:
        return x
    sizes = np.nan_to_num(np.abs(x.value), posinf=0)
    slack = np.minimum(
        2 * type_of(current().working).summed_in.unit * min(sizes.max(initial=0), 1), sizes / 2
    )
    return Traced.of(x.value, x.low - slack, x.high + slack, x.rounded, x.dtype)


def common_type(*operands: Any) -> np.dtype[Any]:
    """As NumPy has it: Python's numbers give way to an array's type."""
    return np.result_type(*(each if type(each) in (bool, int, float) else _dtype(each) for each in operands))


def _dtype(thing: Any) -> np.dtype[Any]:
    return np.dtype(thing.dtype if hasattr(thing, "dtype") else lift(thing).dtype)
