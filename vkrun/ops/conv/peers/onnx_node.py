"""A conv for ONNX Runtime."""

from vkrun.ops.conv.peers.plain import random_2d
from vkrun.ops.conv.problem import Conv
from vkrun.ops.peers import OnnxNode


def ask(conv: Conv) -> OnnxNode:
    inputs, y = random_2d(conv)
    axes = conv.window.axes
    attributes = {
        "strides": [axis.stride for axis in axes],
        "dilations": [axis.dilation for axis in axes],
        "pads": [axis.before for axis in axes] + [axis.after for axis in axes],
        "group": conv.groups,
    }
    return OnnxNode(
        "Conv", attributes, {name: inputs[name] for name in ("w", "bias") if name in inputs}, inputs["x"], y
    )
