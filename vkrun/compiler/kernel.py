"""What a built-in kernel is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Generic

from vkrun.compiler.builder import Builder, Numbers
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Limits
from vkrun.ir.problem import P


@dataclass(frozen=True)
class Kernel(Generic[P]):
    name: str
    build: Callable[[Builder, P, Numbers], None]
    # The schedule that the kernel's rule picks. Raises UnsupportedError for a problem that it declines.
    choose: Callable[[P, Limits], Numbers] = lambda problem, limits: {}
    # Other schedules, for `vkrun tune` to try.
    alternatives: Callable[[P, Limits], Iterable[Numbers]] = lambda problem, limits: ()
    # Whether `auto` should take it before the kernels listed after it.
    suits: Callable[[P, Limits], bool] = lambda problem, limits: True


def best_first(kernels: Sequence[Kernel[P]], problem: P, limits: Limits) -> list[Kernel[P]]:
    """Those that suit the problem, in their order; then the others; and the naive one last."""
    return sorted(kernels, key=lambda kernel: (kernel is kernels[-1], not kernel.suits(problem, limits)))


def require(condition: object, reason: str) -> None:
    if not condition:
        raise UnsupportedError(reason)


def combinations(**choices: Sequence[int]) -> list[dict[str, int]]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def widest_run(count: int, most: int) -> int:
    """The largest power of two, up to `most`, that divides the count."""
    return min(count & -count, most) or most
