"""What a type checker must make of the op functions. mypy reads this file; nothing runs it."""

from typing import assert_type

import vkrun
from vkrun import Tensor
from vkrun.ir.plan import Array


def calls(tensor: Tensor, array: Array) -> None:
    assert_type(vkrun.conv(tensor, array, padding="same"), Tensor)
    assert_type(vkrun.conv(array, tensor), Tensor)
    assert_type(vkrun.conv(array, w=array), Array)
    assert_type(vkrun.add(1, tensor), Tensor)
    assert_type(vkrun.max_pool_with_argmax(tensor, window=2), tuple[Tensor, Tensor])
    vkrun.conv(x=array, w=array)
    vkrun.conv(tensor, array, padding="some")  # type: ignore[arg-type]
