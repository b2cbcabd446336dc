# The gradients of the layers of conv2d.yaml by their inputs. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: $OP
cases:
  - name: resnet-stem
    sweep: {OP: conv_input_grad, N: [32], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 112, 112, 64]}, w: {shape: [64, 7, 7, 3]}}
    attrs: {input_shape: [$N, 224, 224, 3], stride: 2, padding: 3}
  - name: resnet-56-3x3
    sweep: {OP: conv_input_grad, N: [32], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 56, 56, 64]}, w: {shape: [64, 3, 3, 64]}}
    attrs: {input_shape: [$N, 56, 56, 64], padding: 1}
  - name: resnet-56-expand
    sweep: {OP: conv_input_grad, N: [32], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 56, 56, 256]}, w: {shape: [256, 1, 1, 64]}}
    attrs: {input_shape: [$N, 56, 56, 64]}
  - name: resnet-56-reduce
    sweep: {OP: conv_input_grad, N: [32], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 56, 56, 64]}, w: {shape: [64, 1, 1, 256]}}
    attrs: {input_shape: [$N, 56, 56, 256]}
  - name: resnet-56-down
    sweep: {OP: conv_input_grad, N: [32], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 28, 28, 128]}, w: {shape: [128, 3, 3, 128]}}
    attrs: {input_shape: [$N, 56, 56, 128], stride: 2, padding: 1}
  - name: resnet-28-3x3
    sweep: {OP: conv_input_grad, N: [32], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 28, 28, 128]}, w: {shape: [128, 3, 3, 128]}}
    attrs: {input_shape: [$N, 28, 28, 128], padding: 1}
  - name: resnet-14-3x3
    sweep: {OP: conv_input_grad, N: [32], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 14, 14, 256]}, w: {shape: [256, 3, 3, 256]}}
    attrs: {input_shape: [$N, 14, 14, 256], padding: 1}
  - name: resnet-14-reduce
    sweep: {OP: conv_input_grad, N: [32], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 14, 14, 256]}, w: {shape: [256, 1, 1, 1024]}}
    attrs: {input_shape: [$N, 14, 14, 1024]}
  - name: resnet-7-3x3
    sweep: {OP: conv_input_grad, N: [32], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 7, 7, 512]}, w: {shape: [512, 3, 3, 512]}}
    attrs: {input_shape: [$N, 7, 7, 512], padding: 1}
  - name: resnext-grouped
    sweep: {OP: conv_input_grad, N: [32], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 28, 28, 256]}, w: {shape: [256, 3, 3, 8]}}
    attrs: {input_shape: [$N, 28, 28, 256], padding: 1, groups: 32}
  - name: deeplab-dilated
    sweep: {OP: conv_input_grad, N: [8], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 33, 33, 256]}, w: {shape: [256, 3, 3, 512]}}
    attrs: {input_shape: [$N, 33, 33, 512], padding: 6, dilation: 6}
  - name: diffusion-vae
    sweep: {OP: conv_input_grad, N: [1], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 256, 256, 256]}, w: {shape: [256, 3, 3, 256]}}
    attrs: {input_shape: [$N, 256, 256, 256], padding: 1}
