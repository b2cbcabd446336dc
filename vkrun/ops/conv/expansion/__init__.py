"""The first half of an inverted residual block: a 1x1 conv, and a depthwise conv of its result."""
