"""From an op function's arguments to its results."""

import os
import sys
import threading
from collections.abc import Mapping
from typing import Any

from vkrun.api.arrays import is_untyped, to_array
from vkrun.api.device import Device, Tensor
from vkrun.errors import ProblemError
from vkrun.ops import make_problem
from vkrun.plan import Spec

DeviceChoice = Device | str | int | None

_KEPT_SCALARS = 256
_SUM_TYPES = {"int8": "int32", "float16": "float32"}
_opened: dict[str, Device] = {}
_opening = threading.Lock()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_opened.clear)


def execute(
    op: str, operands: Mapping[str, Any], attrs: Mapping[str, object], kernel: str, device: DeviceChoice
) -> list[Any]:
    """Tensors, queued, if any operand is a Tensor; otherwise arrays."""
    given: dict[str, Any] = {}
    home, all_there = None, device is None
    for name, value in operands.items():
        if isinstance(value, Tensor):
            home = home or value._device
            all_there &= value._device is home
            given[name] = value
        elif value is not None:
            all_there = False
            given[name] = value
    if home:
        if not all_there:
            _check_home(home, device)
            given = {name: _on_device(home, name, given) for name in given}
        return home._queue(op, given, attrs, kernel)
    arrays = {name: to_array(name, value, _type_for(name, given)) for name, value in given.items()}
    make_problem(op, {name: Spec.of(array) for name, array in arrays.items()}, attrs)  # needs no device
    home = _find(device)
    return home._download(home._queue(op, {n: home.tensor(a) for n, a in arrays.items()}, attrs, kernel))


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
    if choice is None or choice is home:
        return
    if isinstance(choice, Device) or _find(choice)._gpu.info != home._gpu.info:
        raise ProblemError(f"the Tensors are on {home!r}, which is not the `device` given")


def _type_for(name: str, operands: Mapping[str, object]) -> str | None:
    """The type that an untyped operand takes: that of the first typed one, or for a bias, of its sums."""
    for other, value in operands.items():
        if not is_untyped(value):
            dtype = (value._spec if isinstance(value, Tensor) else Spec.of(to_array(other, value))).dtype
            return _SUM_TYPES.get(dtype, dtype) if name == "bias" else dtype
    kinds = {to_array(other, value).dtype.name for other, value in operands.items()}
    return next((dtype for dtype in ("complex64", "float32", "int32") if dtype in kinds), None)


def _on_device(home: Device, name: str, operands: Mapping[str, object]) -> Tensor:
    value = operands[name]
    if isinstance(value, Tensor):
        if value._device is not home:
            raise ProblemError(f"{name} is on another Device than the rest; move it with Device.tensor()")
        return value
    dtype = _type_for(name, operands)
    if not isinstance(value, int | float | complex):
        return home.tensor(to_array(name, value, dtype))
    key = (repr(value), dtype)  # as in maximum(t, 0), which a network calls at every layer
    if (scalar := home._scalars.get(key)) is None:
        if len(home._scalars) >= _KEPT_SCALARS:
            home._scalars.clear()
        tensor = home.tensor(to_array(name, value, dtype))
        scalar = home._scalars[key] = tensor._spec, tensor._buffer
    return Tensor(home, *scalar)
