"""A conv for ncnn."""

from vkrun.compiler.kernel import require
from vkrun.ops.conv.peers.plain import random_2d
from vkrun.ops.conv.problem import Conv
from vkrun.ops.peers import NcnnLayer


def ask(conv: Conv) -> NcnnLayer:
    require(conv.window.batch == 1, "takes one image at a time")
    inputs, y = random_2d(conv)
    height, width = conv.window.axes
    settings = {0: conv.filters, 5: int("bias" in inputs), 6: inputs["w"].size, 7: conv.groups}
    for first, axis in ((1, width), (11, height)):
        settings |= dict(enumerate((axis.taps, axis.dilation, axis.stride, axis.before), first))
    settings |= {15: width.after, 16: height.after}
    weights = bytes(4) + b"".join(inputs[name].tobytes() for name in ("w", "bias") if name in inputs)
    kind = "Convolution" if conv.groups == 1 else "ConvolutionDepthWise"
    return NcnnLayer(kind, settings, weights, inputs["x"][0], y[0])
