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


def leeway(dtype: str) -> float:
    """The least relative error of any step: room for a kernel that arranges the formula in another way."""
    row = type_of(dtype)
    return (3 if row.itemsize == 2 else 16) * row.unit


@dataclass
class _Trace:
    arithmetic: Arithmetic
    steps_left: float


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


def count_step() -> None:
    trace = _trace.get()
    trace.steps_left -= 1
    if trace.steps_left < 0:
        raise Untraceable("it takes too many small steps")
