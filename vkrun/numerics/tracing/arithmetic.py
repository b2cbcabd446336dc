"""The arithmetic that a kernel is taken to have, and the state of the trace that is under way."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from vkrun.ir.dtypes import type_of


class Untraceable(BaseException):
    """The formula does something whose error cannot be followed. Its own handlers must not catch this."""


@dataclass(frozen=True)
class Arithmetic:
    working: str = "float32"  # the type of elementwise steps
    summing: str = "float32"  # the type of sums
    truncates: bool = False  # sums may be cut toward zero, as on matrix units
    # Where finite operands have no finite result that fits, as in log(-1), any output passes.
    excuses_undefined: bool = False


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
