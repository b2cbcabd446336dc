"""Stand-ins for the parts of `numpy` and `math` that would make a plain array or number of a traced one."""

import math
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np

from vkrun.numerics.namespaces import Module, replacing
from vkrun.numerics.tracing.array import RULES, holds_traced, lift, plain

_OF_MATH = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2", "pow": "power"}
_OF_MATH |= {name: name for name in "exp expm1 log log2 log1p sqrt sin cos tan tanh erf erfc fabs".split()}  # noqa: SIM905
_MAKERS = (np.zeros, np.ones, np.arange, np.eye, np.identity, np.indices, np.tri)
_CONVERTERS = (np.array, np.asarray, np.asanyarray, np.ascontiguousarray)
_TYPES = (np.float16, np.float32, np.float64, np.int8, np.uint8, np.int32, np.uint32, np.int64)


class _Type:
    """As `np.float64`, which is both a type and a conversion."""

    def __init__(self, scalar: Any) -> None:
        self.dtype = np.dtype(scalar)

    def __call__(self, x: Any = 0) -> Any:
        return lift(x).astype(self.dtype) if holds_traced(x) else self.dtype.type(x)


def _made(maker: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    result = maker(*plain(arguments, "takes a size from a value that rounding may change"), **keywords)
    return tuple(map(lift, result)) if isinstance(result, tuple) else lift(result)


def _converted(converter: Callable[..., Any], x: Any, dtype: Any = None, **keywords: Any) -> Any:
    if not holds_traced(x):
        return lift(converter(x, dtype, **keywords))
    x = lift(x)
    if dtype is not None and np.dtype(dtype) != x.dtype:
        return x.astype(dtype)
    return x.copy() if converter is np.array else x


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return np.full_like(_made(np.zeros, shape, dtype or lift(fill_value).dtype), fill_value)


def _linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None) -> Any:
    spaced = start + lift(np.arange(num)) * ((stop - start) / max(num - endpoint, 1))
    if endpoint and num > 1:
        spaced[-1] = stop
    return spaced if dtype is None else spaced.astype(dtype)


def _of_math(name: str, *operands: Any) -> Any:
    return RULES[_OF_MATH[name]](*operands) if holds_traced(operands) else getattr(math, name)(*operands)


def _vectorize(function: Any, *rest: Any, **keywords: Any) -> Any:
    """The usual way to erf."""
    if getattr(function, "func", None) is not _of_math:
        return np.vectorize(function, *rest, **keywords)
    return lambda *operands: function(*map(lift, operands))


_STAND_INS: dict[int, Any] = {
    **{id(each): partial(_made, each) for each in _MAKERS},
    **{id(each): partial(_converted, each) for each in _CONVERTERS},
    **{id(each): _Type(each) for each in _TYPES},
    **{id(getattr(math, name)): partial(_of_math, name) for name in _OF_MATH},
    id(np.empty): partial(_made, np.zeros),
    id(np.full): _full,
    id(np.linspace): _linspace,
    id(np.vectorize): _vectorize,
}


def _stand_in(thing: Any) -> Any:
    if isinstance(thing, np.vectorize) and id(thing.pyfunc) in _STAND_INS:
        return _vectorize(_STAND_INS[id(thing.pyfunc)])
    return _STAND_INS.get(id(thing), thing)


_STAND_INS |= {id(each): Module(each, _stand_in) for each in (np, math)}


def tracing_in(namespaces: Iterable[dict[str, Any]]) -> AbstractContextManager[None]:
    """Meanwhile, in the modules with these globals, `np.zeros`, `np.asarray` and their like are traced."""
    return replacing(namespaces, _stand_in)
