# The layers of depthwise.yaml with the channels first, as in an imported model. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: conv
  sweep: {L: nchw, T: [float32, float16]}
  attrs: {layout: $L, weight_layout: oihw}
cases:
  - name: mobilenet-112
    inputs: {x: {shape: [64, 32, 112, 112]}, w: {shape: [32, 1, 3, 3]}}
    attrs: {padding: 1, groups: 32}
  - name: mobilenet-down
    inputs: {x: {shape: [64, 96, 112, 112]}, w: {shape: [96, 1, 3, 3]}}
    attrs: {stride: 2, padding: 1, groups: 96}
  - name: mobilenet-56
    inputs: {x: {shape: [64, 144, 56, 56]}, w: {shape: [144, 1, 3, 3]}}
    attrs: {padding: 1, groups: 144}
  - name: convnext-7x7
    inputs: {x: {shape: [64, 96, 56, 56]}, w: {shape: [96, 1, 7, 7]}}
    attrs: {padding: 3, groups: 96}
