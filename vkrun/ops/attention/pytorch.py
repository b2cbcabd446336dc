"""Attention for PyTorch."""

from functools import partial

import torch

from vkrun.compiler.kernel import require
from vkrun.ops.attention.problem import Attention
from vkrun.ops.peers import TorchWork, require_known
from vkrun.ops.torch_tensors import random_tensor

_KNOWN = ("batch", "heads", "key_heads", "queries", "keys", "depth", "width", "scale", "causal", "layout")


def ask(problem: Attention) -> TorchWork:
    require_known(problem, ("q", "k", "v", "mask"), _KNOWN)
    require(not (problem.causal and "mask" in problem.inputs), "takes a mask or is causal, but not both")
    tensors = {name: random_tensor(spec) for name, spec in problem.inputs.items()}
    operands = tensors["q"].unbind(2) if problem.is_packed else [tensors[name] for name in "qkv"]
    q, k, v = (each.permute([problem.layout.index(letter) for letter in "bhld"]) for each in operands)
    work = partial(
        torch.nn.functional.scaled_dot_product_attention,
        q,
        k,
        v,
        attn_mask=tensors.get("mask"),
        is_causal=problem.causal,
        scale=problem.scale,
        enable_gqa=problem.key_heads < problem.heads,
    )
    return TorchWork([work])
