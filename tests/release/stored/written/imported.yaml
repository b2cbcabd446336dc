# The distinct layers of layers.log, from vkrun import.
version: 1
cases:
  - name: layers.line-1
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 2, 5, 5]}
      w: {shape: [3, 2, 3, 3]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1}
