"""A function of one tensor, for PyTorch."""

from functools import partial

import torch

from vkrun.compiler.kernel import require
from vkrun.ops.elementwise.problem import Elementwise
from vkrun.ops.peers import TorchWork, require_known
from vkrun.ops.torch_tensors import random_tensor


def ask(problem: Elementwise) -> TorchWork:
    require_known(problem, ("x",), ("program", "instructions"), numbers=())
    x = random_tensor(problem.inputs["x"])
    if problem.op == "cast":
        return TorchWork([partial(x.to, getattr(torch, problem.outputs["y"].dtype), copy=True)])
    function = getattr(torch, problem.op, None) or getattr(torch.nn.functional, problem.op, None)
    require(function, f"has no {problem.op}")
    assert function
    return TorchWork([partial(function, x)])
