# The gradients of the layers of depthwise.yaml by their inputs. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: $OP
cases:
  - name: mobilenet-112
    sweep: {OP: conv_input_grad, N: [64], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 112, 112, 32]}, w: {shape: [32, 3, 3, 1]}}
    attrs: {input_shape: [$N, 112, 112, 32], padding: 1, groups: 32}
  - name: mobilenet-down
    sweep: {OP: conv_input_grad, N: [64], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 56, 56, 96]}, w: {shape: [96, 3, 3, 1]}}
    attrs: {input_shape: [$N, 112, 112, 96], stride: 2, padding: 1, groups: 96}
  - name: mobilenet-56
    sweep: {OP: conv_input_grad, N: [64], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 56, 56, 144]}, w: {shape: [144, 3, 3, 1]}}
    attrs: {input_shape: [$N, 56, 56, 144], padding: 1, groups: 144}
  - name: convnext-7x7
    sweep: {OP: conv_input_grad, N: [64], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 56, 56, 96]}, w: {shape: [96, 7, 7, 1]}}
    attrs: {input_shape: [$N, 56, 56, 96], padding: 3, groups: 96}
