"""Small random errors in the steps of a reference that cannot be traced, in place of a shader's roundings.

Nudging the inputs does not reach what a formula makes for itself, such as the angles of a rotary embedding.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, Protocol

import numpy as np

from vkrun.numerics.namespaces import Module, replacing

# PyTorch's functions that round, with any underscores stripped. The rest mostly move or compare elements.
_ROUNDING = frozenset(
    "add radd sub rsub mul rmul div rdiv truediv rtruediv pow rpow square sqrt rsqrt exp log log2 sin cos "  # noqa: SIM905
    "tanh sigmoid softmax erf sum mean cumsum outer matmul mm bmm einsum linear linspace".split()
)


class Step(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    named: dict[str, Any]
    result: Any


class Probe(Protocol):
    """What watches or changes the steps of a reference, whose modules have these namespaces."""

    def applied_in(self, namespaces: Iterable[dict[str, Any]]) -> AbstractContextManager[Any]: ...


class Jitter:
    """`size` is relative. `steps` counts the steps that it has reached."""

    def __init__(self, size: float) -> None:
        self._size, self._rng, self.steps = size, np.random.default_rng(0), 0
        self._stand_ins: dict[int, Any] = {id(np): Module(np, self._stand_in)}
        self._stand_ins |= {id(each): self._on_operand(each) for each in (np.sin, np.cos, np.exp)}

    @contextmanager
    def applied_in(self, namespaces: Iterable[dict[str, Any]]) -> Iterator[None]:
        with replacing(namespaces, self._stand_in), torch_steps(self._on_result):
            yield

    def _stand_in(self, thing: Any) -> Any:
        return self._stand_ins.get(id(thing), thing)

    def _errors(self, shape: tuple[int, ...]) -> Any:
        self.steps += 1
        return np.asarray(self._size * self._rng.standard_normal(shape))

    def _on_operand(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda x, *rest, **named: function(
            np.multiply(x, 1 + self._errors(np.shape(x))), *rest, **named
        )

    def _on_result(self, step: Step) -> Any:
        result, torch = step.result, sys.modules["torch"]
        if not (step.name in _ROUNDING and isinstance(result, torch.Tensor) and result.is_floating_point()):
            return result
        if any(result is each for each in step.arguments):  # it works in place
            return result
        return result * torch.as_tensor(1 + self._errors(tuple(result.shape))).to(result)


def torch_steps(after: Callable[[Step], Any]) -> AbstractContextManager[Any]:
    """Within it, each call of PyTorch gives what `after` makes of it."""
    if (torch := sys.modules.get("torch")) is None:
        return nullcontext()

    def call(_: Any, function: Any, types: Any, arguments: Any = (), named: Any = None) -> Any:
        name, named = getattr(function, "__name__", "").strip("_"), named or {}
        return after(Step(name, arguments, named, function(*arguments, **named)))

    mode: AbstractContextManager[Any] = type(
        "Mode", (torch.overrides.TorchFunctionMode,), {"__torch_function__": call}
    )()
    return mode
