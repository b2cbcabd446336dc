"""Small random errors in the steps of a reference that cannot be traced, in place of a shader's roundings.

Nudging the inputs does not reach what a formula makes for itself, such as the angles of a rotary embedding.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from vkrun.numerics.namespaces import Module, replacing

# PyTorch's functions that round, with any underscores stripped. The rest mostly move or compare elements.
_ROUNDING = frozenset(
    "add radd sub rsub mul rmul div rdiv truediv rtruediv pow rpow square sqrt rsqrt exp log log2 sin cos "  # noqa: SIM905
    "tanh sigmoid softmax erf sum mean cumsum outer matmul mm bmm einsum linear linspace".split()
)


class Jitter:
    """`size` is relative. `steps` counts the steps that it has reached."""

    def __init__(self, size: float) -> None:
        self._size, self._rng, self.steps = size, np.random.default_rng(0), 0
        self._stand_ins: dict[int, Any] = {id(np): Module(np, self._stand_in)}
        self._stand_ins |= {id(each): self._on_operand(each) for each in (np.sin, np.cos, np.exp)}

    @contextmanager
    def applied_in(self, namespaces: Iterable[dict[str, Any]]) -> Iterator[None]:
        with replacing(namespaces, self._stand_in), self._in_torch():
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

    def _in_torch(self) -> AbstractContextManager[Any]:
        if (torch := sys.modules.get("torch")) is None:
            return nullcontext()

        def call(_: Any, function: Any, types: Any, arguments: Any = (), named: Any = None) -> Any:
            result = function(*arguments, **(named or {}))
            rounds = getattr(function, "__name__", "").strip("_") in _ROUNDING
            if not (rounds and isinstance(result, torch.Tensor) and result.is_floating_point()):
                return result
            if any(result is each for each in arguments):  # it works in place
                return result
            return result * torch.as_tensor(1 + self._errors(tuple(result.shape))).to(result)

        mode: AbstractContextManager[Any] = type(
            "Mode", (torch.overrides.TorchFunctionMode,), {"__torch_function__": call}
        )()
        return mode
