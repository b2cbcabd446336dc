"""From an op function's arguments to its results."""

import os
import sys
import threading
from collections.abc import Sequence
from typing import Any, cast

from vkrun.frontends.python.device import Device, check_request, device_name
from vkrun.frontends.python.operands import host_operand
from vkrun.frontends.python.tensor import Home, Tensor
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ops.registry import signature_of

DeviceChoice = Home | DeviceInfo | str | int | None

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
            if device is not None:
                check_home(operand._device, device)
            return operand._device._apply(op, operands, attrs, kernel)
    signature = signature_of(op)
    arrays = {
        name: host_operand(op, operands, place)
        for place, name in enumerate(signature.all_inputs)
        if operands[place] is not None
    }
    check_request(
        op, {name: Spec.of(array) for name, array in arrays.items()}, attrs, kernel
    )  # needs no device
    home = find_device(device)
    return home._download(home._apply(op, [arrays.get(name) for name in signature.all_inputs], attrs, kernel))


def find_device(choice: DeviceChoice) -> Device:
    """A device given by name stays open for later calls."""
    if isinstance(choice, Home):
        return cast(Device, choice._real)
    name = device_name(choice)
    with _opening:
        if name not in _opened or _opened[name]._gpu.queue.lost:
            _opened[name] = Device(name)
        return _opened[name]


def check_home(home: Home, choice: DeviceChoice) -> None:
    if choice is None or choice is home._real:
        return
    if isinstance(choice, Device) or find_device(choice)._gpu.info != find_device(home)._gpu.info:
        raise ProblemError(f"the Tensors are on {home._real!r}, which is not the `device` given")
