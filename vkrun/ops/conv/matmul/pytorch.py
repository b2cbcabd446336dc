"""A matmul for PyTorch."""

from functools import partial

import torch

from vkrun.compiler.kernel import require
from vkrun.numerics.activations import Activation
from vkrun.ops.conv.matmul.problem import Matmul
from vkrun.ops.peers import TorchWork, require_known
from vkrun.ops.torch_tensors import random_tensor

_KNOWN = ("batch", "rows", "depth", "columns", "transpose_a", "transpose_b", "math")


def ask(problem: Matmul) -> TorchWork:
    require_known(problem, ("a", "b", "bias"), _KNOWN, activation=Activation(), acc_dtype="float32")
    a, b = (random_tensor(problem.inputs[name]) for name in "ab")
    a, b = a.mT if problem.transpose_a else a, b.mT if problem.transpose_b else b
    if "bias" not in problem.inputs:
        return TorchWork([partial(torch.matmul, a, b)], heeds_tf32=True)
    require(b.ndim == 2, "adds a bias only in a linear layer")
    bias = random_tensor(problem.inputs["bias"]).to(a.dtype)
    return TorchWork([partial(torch.nn.functional.linear, a, b.mT, bias)], heeds_tf32=True)
