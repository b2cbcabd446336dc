"""An array on a Device, with NumPy's operators."""

from __future__ import annotations

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from vkrun.frontends.python import dlpack
from vkrun.frontends.python.arrays import Input, is_untyped
from vkrun.frontends.python.call import Preparations
from vkrun.frontends.python.members import ON_DEVICE
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError, UnsupportedError
from vkrun.ir.plan import Array, Spec
from vkrun.ir.shown import shown
from vkrun.ops.registry import signature_of

# The function that NumPy calls for each operator, and the op that it is on the device.
_OPS: dict[np.ufunc, str] = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.divide: "div",
    np.floor_divide: "floor_div",
    np.remainder: "mod",
    np.power: "pow",
    np.equal: "equal",
    np.not_equal: "not_equal",
    np.greater: "greater",
    np.greater_equal: "greater_equal",
    np.less: "less",
    np.less_equal: "less_equal",
    np.bitwise_and: "logical_and",
    np.bitwise_or: "logical_or",
    np.bitwise_xor: "logical_xor",
    np.matmul: "matmul",
}
Operator = Callable[["Tensor", Input], "Tensor"]


def _operator(function: np.ufunc, reflected: bool = False) -> Operator:
    def method(self: Tensor, other: Input) -> Any:
        if not self._takes(function, other):
            return NotImplemented
        return self._operate(function, *((other, self) if reflected else (self, other)))

    method.__doc__ = f"As numpy.{function.__name__}, queued on the device."
    return method


def _operators(function: np.ufunc) -> tuple[Operator, Operator]:
    return _operator(function), _operator(function, reflected=True)


def _member(name: str) -> Callable[..., Any]:
    """The result is NumPy's kind of value, but for a Tensor that is being traced, which has no values."""

    def method(self: Tensor, *arguments: Any, **keywords: Any) -> Any:
        if name in ON_DEVICE and self.size:
            try:
                result = ON_DEVICE[name](self, *arguments, **keywords)
            except (TypeError, ValueError, IndexError, ProblemError, UnsupportedError):
                pass  # NumPy takes more types and arguments, and has its own errors for the rest
            else:
                return result.numpy()[()] if self._device is self.device else result
        return getattr(self.numpy(), name)(*arguments, **keywords)

    method.__doc__ = f"As numpy.ndarray.{name}. The result is on the host, except under `vkrun.jit`."
    return method


class Home(ABC):
    """What holds Tensors and does the work on them: a Device, or the trace of a function."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def tensor(self, array: Input) -> Tensor: ...

    @abstractmethod
    def synchronize(self) -> None: ...

    @property
    def _real(self) -> Home:
        """The Device."""
        return self

    @abstractmethod
    def _apply(
        self, op: str, operands: Sequence[Any], attrs: tuple[object, ...] = (), kernel: str = "auto"
    ) -> list[Tensor]:
        """The order of the operands and of the attributes is that of the op's signature."""

    @abstractmethod
    def _download(self, tensors: Sequence[Tensor]) -> list[Array]: ...


class Tensor:
    """An immutable array on a Device. `Device.tensor` makes one, and so does every operation on one.

        t = vkrun.Device().tensor([1.0, -2.0, 3.0])
        positive = t * 2 + 1 > 0  # queued on the device
        positive.numpy()  # waits, and gives array([True, False, True])

    The operators are + - * / // % ** @, the six comparisons, abs(), and on bool & | ^ ~. They broadcast as
    in NumPy, and a Python number takes the Tensor's type. A Tensor hashes by identity, so it can be the
    key of a dict. `numpy.asarray` and `torch.from_dlpack` copy it to the host. Indexing and methods
    such as `sum` and `max` give what NumPy gives, and under `vkrun.jit` they give Tensors.
    """

    __slots__ = ("_device", "_kind", "_preparations", "_spec", "_storage")

    def __init__(self, device: Home, spec: Spec, storage: Any, kind: str = "") -> None:
        self._device = device
        self._spec = spec
        self._storage = storage  # as its home knows it: a buffer, or a name in a Graph
        self._kind = kind or repr(spec)  # as a key, quicker than the Spec
        self._preparations: Preparations = {}

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each axis."""
        return self._spec.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._spec.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._spec.size

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type of the elements."""
        return np.dtype(self._spec.dtype)

    @property
    def device(self) -> Home:
        """The Device that holds it."""
        return self._device._real

    def numpy(self) -> Array:
        """Wait for the work that makes it, and copy it to the host."""
        return self._device._download([self])[0]

    def reshape(self, *shape: int | Sequence[int]) -> Tensor:
        """The same elements in another shape, with no copy. One size may be -1."""
        try:
            sizes = np.broadcast_to(False, self.shape).reshape(*shape).shape  # type: ignore[arg-type]
        except (TypeError, ValueError) as error:
            raise ProblemError(f"a Tensor of shape {self.shape} cannot take that shape: {error}") from None
        return Tensor(self._device, Spec(sizes, self._spec.dtype), self._storage)

    def astype(self, dtype: DTypeLike) -> Tensor:
        """The elements in another type, converted as NumPy converts them.

        It is queued on the device, but to or from complex64 it goes through the host.
        To the same type it costs nothing.
        """
        try:
            target = np.dtype(dtype)
        except (TypeError, ValueError):
            raise ProblemError(f"astype takes a NumPy type or its name, not {shown(dtype)}") from None
        if target == self.dtype:
            return self
        if {target.name, self._spec.dtype} <= set(signature_of("cast").types):
            return self._device._apply("cast", [self], (target.name,))[0]
        return self._device.tensor(self.numpy().astype(target))

    # `array + tensor` may be used as an array is, so it has these of NumPy's members.
    all, any, sum, prod, mean, std, var = map(_member, ("all", "any", "sum", "prod", "mean", "std", "var"))
    min, max, argmin, argmax = map(_member, ("min", "max", "argmin", "argmax"))
    item, tolist, copy, ravel, flatten = map(_member, ("item", "tolist", "copy", "ravel", "flatten"))
    squeeze, transpose, round, clip = map(_member, ("squeeze", "transpose", "round", "clip"))
    T = property(transpose)

    __getitem__ = _member("__getitem__")

    def __iter__(self) -> Iterator[Any]:
        return iter(self.numpy())

    __add__, __radd__ = _operators(np.add)
    __sub__, __rsub__ = _operators(np.subtract)
    __mul__, __rmul__ = _operators(np.multiply)
    __truediv__, __rtruediv__ = _operators(np.divide)
    __floordiv__, __rfloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__ = _operators(np.remainder)
    __pow__, __rpow__ = _operators(np.power)
    __matmul__, __rmatmul__ = _operators(np.matmul)
    __and__, __rand__ = _operators(np.bitwise_and)
    __or__, __ror__ = _operators(np.bitwise_or)
    __xor__, __rxor__ = _operators(np.bitwise_xor)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __eq__ = _operator(np.equal)  # type: ignore[assignment]
    __ne__ = _operator(np.not_equal)  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __neg__(self) -> Tensor:
        return self * -1

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Tensor:
        return self._device._apply("abs", [self])[0]

    def __invert__(self) -> Tensor:
        return self ^ True

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a Tensor with no axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy())

    def __format__(self, spec: str) -> str:
        return format(self.numpy(), spec) if spec else repr(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError(_ONLY_A_COPY)
        return np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        """`array + tensor` arrives here, and is queued. NumPy's other functions work on a copy."""
        is_operator = function in _OPS and method == "__call__" and not keywords
        if function is np.matmul:  # it cannot be told from `array @ tensor`, and gives an array where it can
            is_operator &= self._device is not self.device
        is_numpys = isinstance(operands[0], np.ndarray | np.generic)
        if is_operator and is_numpys and self._takes(function, operands[0]):
            return self._operate(function, *operands)
        written = operands[:1] if method == "at" else keywords.get("out", ())
        if Tensor in map(type, written):
            raise ProblemError("a Tensor is immutable, so NumPy cannot write to it")
        keywords = {name: _copied(value) for name, value in keywords.items()}
        return getattr(function, method)(*map(_copied, operands), **keywords)

    @classmethod
    def __torch_function__(
        cls, function: Any, _: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        """PyTorch's work in place takes a copy. Refused, `p -= t` would only rebind `p` to `p - t`."""
        if not _WORKS_IN_PLACE.fullmatch(getattr(function, "__name__", "")) or isinstance(args[0], Tensor):
            return NotImplemented

        def converted(value: object) -> object:
            return sys.modules["torch"].from_dlpack(value) if isinstance(value, Tensor) else value

        return function(*map(converted, args), **{k: converted(v) for k, v in (kwargs or {}).items()})

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        """A copy on the host, for `torch.from_dlpack` and its like."""
        if copy is False:
            raise BufferError(_ONLY_A_COPY)
        return dlpack.export_array(self.numpy(), **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.HOST

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self._spec.dtype}, device={self._device.name!r})"

    def _takes(self, function: np.ufunc, other: object) -> bool:
        """NumPy's own values are left to it where the device would have to promote a type, or lacks one."""
        if not isinstance(other, np.ndarray | np.generic):
            return is_untyped(other) or hasattr(other, "__dlpack__")
        fits = np.can_cast(other.dtype, self.dtype, "equiv" if isinstance(other, np.ndarray) else "same_kind")
        return fits and self._spec.dtype in signature_of(_OPS[function]).types

    def _operate(self, function: np.ufunc, *operands: Any) -> Tensor:
        values = [value.item() if isinstance(value, np.generic) else value for value in operands]
        if function is np.divide and type_of(self.dtype).is_integer:  # the op would truncate
            values = [v if is_untyped(v) else self._device.tensor(v).astype("float32") for v in values]
        signature = signature_of(_OPS[function])
        values += [None] * len(signature.optional_inputs)
        return self._device._apply(_OPS[function], values, (None,) * len(signature.attributes))[0]


_WORKS_IN_PLACE = re.compile(r"[a-z]\w*[a-z]_|__i[a-z]+__|__setitem__")
_ONLY_A_COPY = "a Tensor reaches the host only as a copy"


def _copied(value: object) -> object:
    return value.numpy() if isinstance(value, Tensor) else value
