"""A binary operation for PyTorch."""

from functools import partial

import torch

from vkrun.compiler.kernel import require
from vkrun.ops.binary.problem import Broadcast
from vkrun.ops.peers import TorchWork, require_known
from vkrun.ops.torch_tensors import random_tensor

_RENAMED = {"floor_div": "floor_divide", "mod": "remainder", "equal": "eq"}


def ask(problem: Broadcast) -> TorchWork:
    require_known(problem, inputs=("a", "b"))
    name = _RENAMED.get(problem.op, problem.op)
    require(hasattr(torch, name) and name != "prelu", f"has no {problem.op}")  # its prelu does not broadcast
    return TorchWork([partial(getattr(torch, name), *(random_tensor(problem.inputs[each]) for each in "ab"))])
