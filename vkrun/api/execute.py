"""From an op function's arguments to its results."""

import os
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from vkrun.api.arrays import is_untyped, to_array
from vkrun.api.device import Device, Tensor
from vkrun.core.dtypes import type_of
from vkrun.core.errors import ProblemError
from vkrun.core.plan import Spec
from vkrun.core.registry import make_problem, signature_of

DeviceChoice = Device | str | int | None

_KEPT_SCALARS = 256
_NUMBERS = (int, float, complex)
_opened: dict[str, Device] = {}
_opening = threading.Lock()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_opened.clear)


def execute(
    op: str, operands: Sequence[Any], attrs: tuple[object, ...], kernel: str, device: DeviceChoice
) -> list[Any]:
    """Tensors, queued, if any operand is a Tensor; otherwise arrays. The order is the op's signature's."""
    for operand in operands:
        if isinstance(operand, Tensor):
            home = operand._device
            if device is not None:
                _check_home(home, device)
            return home._queue(op, operands, attrs, kernel) or _queue_mixed(home, op, operands, attrs, kernel)
    given = _named(op, operands)
    arrays = {name: to_array(name, value, _type_for(op, name, given)) for name, value in given.items()}
    named_attrs = dict(zip(signature_of(op).attributes, attrs, strict=True))
    make_problem(op, {name: Spec.of(array) for name, array in arrays.items()}, named_attrs)  # needs no device
    home = _find(device)
    return home._download(
        _queue_mixed(home, op, [arrays.get(n) for n in signature_of(op).all_inputs], attrs, kernel)
    )


def _named(op: str, operands: Sequence[object]) -> dict[str, object]:
    return {
        name: value
        for name, value in zip(signature_of(op).all_inputs, operands, strict=True)
        if value is not None
    }


def _queue_mixed(
    home: Device, op: str, operands: Sequence[object], attrs: tuple[object, ...], kernel: str
) -> list[Tensor]:
    tensors = list(operands)
    for place, value in enumerate(operands):
        if value is not None and not (isinstance(value, Tensor) and value._device is home):
            tensors[place] = _upload(home, op, operands, place)
    return home._queue(op, tensors, attrs, kernel) or []


def _find(choice: DeviceChoice) -> Device:
    """A device given by name stays open for later calls."""
    if isinstance(choice, Device):
        return choice
    name = os.environ.get("VKRUN_DEVICE", "") if choice is None else str(choice)
    with _opening:
        if name not in _opened or _opened[name]._gpu.queue.lost:
            _opened[name] = Device(name)
        return _opened[name]


def _check_home(home: Device, choice: DeviceChoice) -> None:
    if choice is home:
        return
    if isinstance(choice, Device) or _find(choice)._gpu.info != home._gpu.info:
        raise ProblemError(f"the Tensors are on {home!r}, which is not the `device` given")


def _type_for(op: str, name: str, operands: Mapping[str, object]) -> str | None:
    """The type that an untyped operand takes: that of the first typed one, or for a bias, of its sums."""
    signature = signature_of(op)
    if name in signature.positions:
        return "int32"
    for other, value in operands.items():
        if not is_untyped(value) and other not in signature.positions:
            dtype = (value._spec if isinstance(value, Tensor) else Spec.of(to_array(other, value))).dtype
            return type_of(dtype).summed_in.name if name in signature.addends else dtype
    kinds = {to_array(other, value).dtype.name for other, value in operands.items()}
    return next((dtype for dtype in ("complex64", "float32", "int32") if dtype in kinds), None)


def _upload(home: Device, op: str, operands: Sequence[Any], place: int) -> Tensor:
    """A number beside a Tensor is kept on the device: a network calls maximum(t, 0) at every layer."""
    value, first = operands[place], operands[0 if place else -1]
    kept = isinstance(value, _NUMBERS) and isinstance(first, Tensor)
    key = (op, place, repr(value), first._spec.dtype) if kept else None
    if scalar := home._scalars.get(key):
        return Tensor(home, *scalar)
    name = signature_of(op).all_inputs[place]
    if isinstance(value, Tensor):
        raise ProblemError(f"{name} is on another Device than the rest; move it with Device.tensor()")
    tensor = home.tensor(to_array(name, value, _type_for(op, name, _named(op, operands))))
    if kept:
        if len(home._scalars) >= _KEPT_SCALARS:
            home._scalars.clear()
        home._scalars[key] = tensor._spec, tensor._buffer, tensor._kind
    return tensor
