# The gradients of the layers of depthwise.yaml by their weights. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: $OP
cases:
  - name: mobilenet-112
    sweep: {OP: conv_weight_grad, N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 112, 112, 32]}, dy: {shape: [$N, 112, 112, 32]}}
    attrs: {window: 3, padding: 1, groups: 32}
  - name: mobilenet-down
    sweep: {OP: conv_weight_grad, N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 112, 112, 96]}, dy: {shape: [$N, 56, 56, 96]}}
    attrs: {window: 3, stride: 2, padding: 1, groups: 96}
  - name: mobilenet-56
    sweep: {OP: conv_weight_grad, N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 56, 56, 144]}, dy: {shape: [$N, 56, 56, 144]}}
    attrs: {window: 3, padding: 1, groups: 144}
  - name: convnext-7x7
    sweep: {OP: conv_weight_grad, N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 56, 56, 96]}, dy: {shape: [$N, 56, 56, 96]}}
    attrs: {window: 7, padding: 3, groups: 96}
