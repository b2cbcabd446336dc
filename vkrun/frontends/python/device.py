"""A Device: it holds Tensors, and queues ops on them."""

import os
import sys
import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from vkrun.backends import vulkan as gpu
from vkrun.frontends.python.arrays import Input, to_array
from vkrun.frontends.python.call import Call
from vkrun.frontends.python.operands import host_operand
from vkrun.frontends.python.tensor import Home, Tensor
from vkrun.ir.device_info import SIMULATED, DeviceInfo
from vkrun.ir.errors import Error, ProblemError, UnsupportedError, UsageError
from vkrun.ir.plan import Array, Spec
from vkrun.ir.problem import Problem, check_size, check_type
from vkrun.ir.shown import shown
from vkrun.ops.operation import Operation
from vkrun.ops.registry import make_problem, signature_of, signatures

if TYPE_CHECKING:
    from vkrun.backends.vulkan.device import Gpu
    from vkrun.backends.vulkan.memory import Buffer

_KEPT_CALLS = 1024
_KEPT_SCALARS = 256
_NUMBERS = (int, float, complex)
_PLAIN_TYPES = frozenset({int, str, type(None)})
_SUBMIT_AFTER = 24  # commands: the device starts on them while the host records more
_devices: "weakref.WeakSet[Device]" = weakref.WeakSet()


def devices() -> list[DeviceInfo]:
    """List the Vulkan devices, as `vkrun devices` does. `Device` opens one of them.

    Raises vkrun.Error, which says what to install, if there is none.
    """
    return gpu.list_devices()


def device_name(choice: DeviceInfo | str | int | None) -> str:
    """The choice as `--device` takes it."""
    if choice is None:
        return os.environ.get("VKRUN_DEVICE", "")
    if isinstance(choice, DeviceInfo):
        return str(choice.index)
    return shown(choice) if type(choice) is int else str(choice)


def check_request(op: str, specs: Mapping[str, Spec], attrs: tuple[object, ...], kernel: object) -> Operation:
    """The order of the attributes is that of the op's signature."""
    if not isinstance(kernel, str):
        raise ProblemError(f"kernel takes a name, not {shown(kernel)}")
    given = dict(zip(signature_of(op).attributes, attrs, strict=True))
    problem = make_problem(op, specs, given)
    if given.get("weight_layout", "") is None:
        _check_one_reading(problem, specs, given)
    return Operation(problem, kernel)


def _check_one_reading(problem: Problem, specs: Mapping[str, Spec], given: Mapping[str, object]) -> None:
    """Those who have images channels first mostly have PyTorch's weights, which are not the default."""
    layout = str(given.get("layout")).strip().lower()
    shape = {**problem.outputs, **specs}["w" if "w" in specs else "dw"].shape
    if not layout.startswith("nc") or set(shape[1:]) == {1}:
        return
    default, other = f"o{layout[2:]}i", f"oi{layout[2:]}"
    try:
        otherwise = make_problem(problem.op, specs, {**given, "weight_layout": other})
    except ProblemError:
        return
    if "w" in specs or otherwise.outputs == problem.outputs:
        raise ProblemError(
            f'weights of shape {list(shape)} fit both orders: pass weight_layout="{other}" for '
            f'PyTorch\'s, or weight_layout="{default}"'
        )


class Device(Home):
    """An open Vulkan device, which holds Tensors and runs the operations on them in order.

        with vkrun.Device() as gpu:
            y = (gpu.tensor(x) * 2).numpy()

    `device` is an index, a part of a name, or an item of `vkrun.devices()`. The default is the one that
    VKRUN_DEVICE names, or else the best. Threads may share a Device.
    """

    def __init__(self, device: DeviceInfo | str | int | None = None) -> None:
        if (name := device_name(device)).startswith(SIMULATED):
            raise UsageError(
                f"{name} is simulated, so it holds no Tensors; give it to vkrun.run or vkrun.export"
            )
        self._gpu = gpu.open_device(name, robust=False)
        self._lock = threading.Lock()
        self._calls: OrderedDict[Hashable, Call] = OrderedDict()
        self._scalars: dict[Hashable, tuple[Spec, Buffer, str]] = {}
        self._why_closed = "take a Tensor's .numpy() before closing its Device"
        self._release = weakref.finalize(self, _close, self._gpu, self._lock, self._calls)
        _devices.add(self)

    @property
    def name(self) -> str:
        """As `vkrun devices` shows it."""
        return self._gpu.info.name

    def tensor(self, array: Input) -> Tensor:
        """Copy to the device an array, a list, a Tensor, or anything that has DLPack and is on the host."""
        if isinstance(array, Tensor) and array._device._real is self:
            return array
        values = to_array("the tensor", array)
        check_type("a tensor", values.dtype.name, _tensor_types(), ("inputs",))
        return self._hold(values)

    def _hold(self, values: Array) -> Tensor:
        """Of any type, since a user's shader may take one that no op does."""
        spec = Spec.of(values)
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
            contents = [self._gpu.queue.download(tensor._storage) for tensor in tensors]
            self._gpu.queue.wait()
        return [data.view(t._spec.dtype).reshape(t.shape) for data, t in zip(contents, tensors, strict=True)]

    def _apply(
        self, op: str, operands: Sequence[Any], attrs: tuple[object, ...] = (), kernel: str = "auto"
    ) -> list[Tensor]:
        """Queue an op, after the upload of its other operands."""
        if results := self._queue(op, operands, attrs, kernel):
            return results
        for value in operands:
            if isinstance(value, Tensor) and not isinstance(value._device, Device):  # it is being traced
                return value._device._apply(op, operands, attrs, kernel)
        tensors = list(operands)
        for place, value in enumerate(operands):
            if value is not None and not (isinstance(value, Tensor) and value._device is self):
                tensors[place] = self._upload(op, operands, place)
        return self._queue(op, tensors, attrs, kernel) or []

    def _upload(self, op: str, operands: Sequence[Any], place: int) -> Tensor:
        """A number beside a Tensor is kept on the device: a network calls maximum(t, 0) at every layer."""
        value, first = operands[place], operands[0 if place else min(1, len(operands) - 1)]
        kept = isinstance(value, _NUMBERS) and isinstance(first, Tensor)
        key = (op, place, value if type(value) is int else repr(value), first._spec.dtype) if kept else None
        if scalar := self._scalars.get(key):
            return Tensor(self, *scalar)
        tensor = self.tensor(host_operand(op, operands, place))
        if kept:
            if len(self._scalars) >= _KEPT_SCALARS:
                self._scalars.clear()
            self._scalars[key] = tensor._spec, tensor._storage, tensor._kind
        return tensor

    def _queue(
        self, op: str, operands: Sequence[Any], attrs: tuple[object, ...], kernel: str
    ) -> list[Tensor] | None:
        """None unless each operand is a Tensor of this device, or None."""
        try:  # repr takes lists, and tells 1 from True and 1.0
            key = [op, kernel, attrs if _PLAIN_TYPES.issuperset(map(type, attrs)) else repr(attrs)]
        except ValueError:  # an integer too long to print, which _new_call refuses
            key = []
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
                buffers[name] = operands[place]._storage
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
        names = signature_of(op).all_inputs
        specs = {name: t._spec for name, t in zip(names, operands, strict=True) if t is not None}
        operation = check_request(op, specs, attrs, kernel)
        if len(self._calls) >= _KEPT_CALLS:
            self._calls.popitem(last=False)
        return Call(self._gpu, operation)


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
