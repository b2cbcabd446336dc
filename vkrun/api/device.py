"""A Device, and the Tensors on it."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from vkrun import gpu
from vkrun.api.arrays import to_array
from vkrun.api.call import Call, Preparations
from vkrun.errors import Error, ProblemError, UnsupportedError
from vkrun.ops import OPS, make_problem
from vkrun.ops.problem import check_size, check_type
from vkrun.plan import Array, Spec

if TYPE_CHECKING:
    from vkrun.gpu.memory import Buffer

_TYPES = tuple(dict.fromkeys(dtype for signature in OPS.values() for dtype in signature.types))
_KEPT_CALLS = 1024
_SUBMIT_AFTER = 12  # commands: the device starts on them while the host records more


class Tensor:
    """An immutable array on a Device. `Device.tensor` and the ops make them."""

    __slots__ = ("_buffer", "_device", "_preparations", "_spec")

    def __init__(self, device: "Device", spec: Spec, buffer: "Buffer") -> None:
        self._device = device
        self._spec = spec
        self._buffer = buffer
        self._preparations: Preparations = {}

    @property
    def shape(self) -> tuple[int, ...]:
        return self._spec.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._spec.dtype)

    @property
    def device(self) -> "Device":
        return self._device

    def numpy(self) -> Array:
        """Wait for the work that makes it, and copy it to the host."""
        return self._device._download([self])[0]

    def reshape(self, *shape: int | Sequence[int]) -> "Tensor":
        """The same elements in another shape, with no copy. One size may be -1."""
        try:
            sizes = np.broadcast_to(False, self.shape).reshape(*shape).shape  # type: ignore[arg-type]
        except (TypeError, ValueError) as error:
            raise ProblemError(f"a Tensor of shape {self.shape} cannot take that shape: {error}") from None
        return Tensor(self._device, Spec(sizes, self._spec.dtype), self._buffer)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a Tensor reaches the host only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self._spec.dtype}, device={self._device.name!r})"


class Device:
    """A Vulkan device, by index or part of its name; by default, the best. Threads may share it."""

    def __init__(self, device: str | int | None = None) -> None:
        self._gpu = gpu.open_device(device, robust=False)
        self._lock = threading.Lock()
        self._calls: OrderedDict[Hashable, Call] = OrderedDict()
        self._scalars: dict[Hashable, tuple[Spec, Buffer]] = {}
        self._release = weakref.finalize(self, self._gpu.close)

    @property
    def name(self) -> str:
        return self._gpu.info.name

    def tensor(self, array: ArrayLike) -> Tensor:
        """Copy an array to the device."""
        if isinstance(array, Tensor) and array._device is self:
            return array
        values = to_array("the tensor", array)
        spec = Spec.of(values)
        check_type("a tensor", spec.dtype, _TYPES, ("inputs",))
        check_size("the tensor", spec, ("inputs",))
        if spec.nbytes > (most := self._gpu.limits.allocation_bytes):
            raise UnsupportedError(
                f"the tensor's {spec.nbytes:,} bytes are past the device's limit of {most:,}"
            )
        with self._lock:
            self._check_open()
            return Tensor(self, spec, self._gpu.upload(values))

    def synchronize(self) -> None:
        """Wait for all queued work."""
        self._download([])

    def close(self) -> None:
        """Release the device, and with it all its Tensors."""
        with self._lock:
            self._calls.clear()
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    def _check_open(self) -> None:
        if self._gpu.closed:
            raise Error(f"{self!r} is closed; take a Tensor's .numpy() before closing its Device")

    def _download(self, tensors: Sequence[Tensor]) -> list[Array]:
        with self._lock:
            self._check_open()
            contents = [self._gpu.queue.download(tensor._buffer) for tensor in tensors]
            self._gpu.queue.wait()
        return [data.view(t._spec.dtype).reshape(t.shape) for data, t in zip(contents, tensors, strict=True)]

    def _queue(
        self, op: str, inputs: Mapping[str, Tensor], attrs: Mapping[str, object], kernel: str
    ) -> list[Tensor]:
        # repr tells 1 from True and 1.0, and takes lists and maps.
        key = (
            op,
            kernel,
            repr([*attrs.values()]),
            *[(n, t._spec.shape, t._spec.dtype) for n, t in inputs.items()],
        )
        with self._lock:
            self._check_open()
            call = self._calls.get(key)
            if call is None:
                problem = make_problem(op, {name: tensor._spec for name, tensor in inputs.items()}, attrs)
                call = self._calls[key] = Call(self._gpu, problem, kernel)
                if len(self._calls) > _KEPT_CALLS:
                    self._calls.popitem(last=False)
            self._calls.move_to_end(key)
            weights = inputs.get("w")
            buffers = call.queue(
                {n: t._buffer for n, t in inputs.items()}, weights._preparations if weights else {}
            )
            if self._gpu.queue.unsubmitted >= _SUBMIT_AFTER:
                self._gpu.queue.submit()
        return [Tensor(self, spec, buffers[name]) for name, spec in call.problem.outputs.items()]
