"""A Device, and the Tensors on it."""

import os
import sys
import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from vkrun import gpu
from vkrun.api.arrays import to_array
from vkrun.api.call import Call, Preparations
from vkrun.core.errors import Error, ProblemError, UnsupportedError
from vkrun.core.plan import Array, Spec
from vkrun.core.problem import check_size, check_type
from vkrun.core.registry import make_problem, signature_of, signatures

if TYPE_CHECKING:
    from vkrun.gpu.device import Gpu
    from vkrun.gpu.memory import Buffer

_KEPT_CALLS = 1024
_PLAIN_TYPES = frozenset({int, str, type(None)})
_SUBMIT_AFTER = 24  # commands: the device starts on them while the host records more
_devices: "weakref.WeakSet[Device]" = weakref.WeakSet()


class Tensor:
    """An immutable array on a Device. `Device.tensor` and the ops make them."""

    __slots__ = ("_buffer", "_device", "_kind", "_preparations", "_spec")

    def __init__(self, device: "Device", spec: Spec, buffer: "Buffer", kind: str = "") -> None:
        self._device = device
        self._spec = spec
        self._buffer = buffer
        self._kind = kind or repr(spec)  # as a key, quicker than the Spec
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

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self._spec.dtype}, device={self._device.name!r})"


class Device:
    """A Vulkan device, by index or part of its name; by default, the best. Threads may share it."""

    def __init__(self, device: str | int | None = None) -> None:
        self._gpu = gpu.open_device(device, robust=False)
        self._lock = threading.Lock()
        self._calls: OrderedDict[Hashable, Call] = OrderedDict()
        self._scalars: dict[Hashable, tuple[Spec, Buffer, str]] = {}
        self._why_closed = "take a Tensor's .numpy() before closing its Device"
        self._release = weakref.finalize(self, _close, self._gpu, self._lock, self._calls)
        _devices.add(self)

    @property
    def name(self) -> str:
        return self._gpu.info.name

    def tensor(self, array: ArrayLike) -> Tensor:
        """Copy an array to the device."""
        if isinstance(array, Tensor) and array._device is self:
            return array
        values = to_array("the tensor", array)
        spec = Spec.of(values)
        check_type("a tensor", spec.dtype, _tensor_types(), ("inputs",))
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
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    def _check_open(self) -> None:
        if self._gpu.closed:
            raise Error(f"{self!r} is closed; {self._why_closed}")

    def _download(self, tensors: Sequence[Tensor]) -> list[Array]:
        with self._lock:
            self._check_open()
            contents = [self._gpu.queue.download(tensor._buffer) for tensor in tensors]
            self._gpu.queue.wait()
        return [data.view(t._spec.dtype).reshape(t.shape) for data, t in zip(contents, tensors, strict=True)]

    def _queue(
        self, op: str, operands: Sequence[Any], attrs: tuple[object, ...], kernel: str
    ) -> list[Tensor] | None:
        """None unless each operand is a Tensor of this device, or None. The order is the op's signature's."""
        # repr takes lists, and tells 1 from True and 1.0.
        key = [op, kernel, attrs if _PLAIN_TYPES.issuperset(map(type, attrs)) else repr(attrs)]
        for operand in operands:
            if type(operand) is Tensor and operand._device is self:
                key.append(operand._kind)
            elif operand is None:
                key.append("")
            else:
                return None
        with self._lock:
            if call := self._calls.get(whole := tuple(key)):
                self._calls.move_to_end(whole)
            else:
                call = self._calls[whole] = self._new_call(op, operands, attrs, kernel)
            buffers = {}
            for name, place in call.places:
                buffers[name] = operands[place]._buffer
            call.queue(
                buffers, {} if call.weights_place is None else operands[call.weights_place]._preparations
            )
            if self._gpu.queue.unsubmitted >= _SUBMIT_AFTER:
                self._gpu.queue.submit()
        results = []
        for name, spec, kind in call.results:
            results.append(Tensor(self, spec, buffers[name], kind))
        return results

    def _new_call(self, op: str, operands: Sequence[Any], attrs: tuple[object, ...], kernel: str) -> Call:
        self._check_open()  # a closed Device has no calls, so every one comes here
        signature = signature_of(op)
        specs = {
            name: t._spec for name, t in zip(signature.all_inputs, operands, strict=True) if t is not None
        }
        problem = make_problem(op, specs, dict(zip(signature.attributes, attrs, strict=True)))
        if len(self._calls) >= _KEPT_CALLS:
            self._calls.popitem(last=False)
        return Call(self._gpu, problem, kernel)


@cache
def _tensor_types() -> tuple[str, ...]:
    return tuple(dict.fromkeys(dtype for signature in signatures().values() for dtype in signature.types))


def _close(opened: "Gpu", lock: threading.Lock, calls: dict[Hashable, Call]) -> None:
    with lock:  # at exit, a daemon thread may be in the middle of a call
        calls.clear()
        opened.close()


def _abandon_devices() -> None:
    """A forked child lacks the driver's threads, and would wait on them for ever."""
    for device in _devices:
        device._release.detach()
        device._calls = OrderedDict()
        device._lock, device._gpu.closed = threading.Lock(), True
        device._why_closed = "it belongs to the process that this one was forked from"


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_abandon_devices)
