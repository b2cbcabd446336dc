"""The state of the trace that is under way."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from vkrun.ir.dtypes import type_of
from vkrun.numerics.intervals import Arithmetic


class Untraceable(BaseException):
    """The formula does something whose error cannot be followed. Its own handlers must not catch this."""


class Stepwise(Untraceable):
    """It works on one number at a time, and so is slow on plain arrays too."""


def leeway(dtype: str) -> float:
    """The least relative error of any step: room for a kernel that arranges the formula in another way."""
    row = type_of(dtype)
    return (3 if row.itemsize == 2 else 16) * row.unit


@dataclass
class _Trace:
    arithmetic: Arithmetic
    most_steps: float
    steps: int = 0
    longest_sum: int = 0


_trace: ContextVar[_Trace] = ContextVar("trace")


@contextmanager
def using(arithmetic: Arithmetic, most_steps: float = math.inf) -> Iterator[None]:
    token = _trace.set(_Trace(arithmetic, most_steps))
    try:
        yield
    finally:
        _trace.reset(token)


def current() -> Arithmetic:
    return _trace.get().arithmetic


def steps_taken() -> int:
    return _trace.get().steps


def longest_sum() -> int:
    return _trace.get().longest_sum


def count_terms(count: int) -> None:
    trace = _trace.get()
    trace.longest_sum = max(trace.longest_sum, count)


def count_step() -> None:
    trace = _trace.get()
    trace.steps += 1
    if trace.steps > trace.most_steps:
        raise Stepwise("it takes too many small steps")
