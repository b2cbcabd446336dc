"""A strided copy or a concat, for PyTorch."""

from functools import partial

import torch

from vkrun.compiler.kernel import require
from vkrun.ops.movement.kinds import Concat, Movement
from vkrun.ops.peers import TorchWork, require_known
from vkrun.ops.torch_tensors import random_tensor


def ask(problem: Movement | Concat) -> TorchWork:
    if isinstance(problem, Concat):
        require_known(problem, problem.parts, ("axis",))
        parts = [random_tensor(problem.inputs[name]) for name in problem.parts]
        return TorchWork([partial(torch.cat, parts, problem.axis)])
    require_known(problem, ("x",), ("routes",))
    route, *others = problem.routes.values()
    is_view = all(walk.is_plain and walk.stride >= 0 for walk in route.walks)
    require(is_view and not others, "is timed only on the copy of one view")
    strides = [walk.stride for walk in route.walks]
    view = random_tensor(problem.inputs["x"]).as_strided(route.shape, strides, route.first)
    return TorchWork(
        [
            partial(
                view.to,
                getattr(torch, next(iter(problem.outputs.values())).dtype),
                copy=True,
                memory_format=torch.contiguous_format,
            )
        ]
    )
