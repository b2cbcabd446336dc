# The gradients of the layers of conv2d.yaml by their weights. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: $OP
cases:
  - name: resnet-stem
    sweep: {OP: conv_weight_grad, N: [32], T: [float32, float16]}
    inputs: {x: {shape: [$N, 224, 224, 3]}, dy: {shape: [$N, 112, 112, 64]}}
    attrs: {window: 7, stride: 2, padding: 3}
  - name: resnet-56-3x3
    sweep: {OP: conv_weight_grad, N: [32], T: [float32, float16]}
    inputs: {x: {shape: [$N, 56, 56, 64]}, dy: {shape: [$N, 56, 56, 64]}}
    attrs: {window: 3, padding: 1}
  - name: resnet-56-expand
    sweep: {OP: conv_weight_grad, N: [32], T: [float32, float16]}
    inputs: {x: {shape: [$N, 56, 56, 64]}, dy: {shape: [$N, 56, 56, 256]}}
    attrs: {window: 1}
  - name: resnet-56-reduce
    sweep: {OP: conv_weight_grad, N: [32], T: [float32, float16]}
    inputs: {x: {shape: [$N, 56, 56, 256]}, dy: {shape: [$N, 56, 56, 64]}}
    attrs: {window: 1}
  - name: resnet-56-down
    sweep: {OP: conv_weight_grad, N: [32], T: [float32, float16]}
    inputs: {x: {shape: [$N, 56, 56, 128]}, dy: {shape: [$N, 28, 28, 128]}}
    attrs: {window: 3, stride: 2, padding: 1}
  - name: resnet-28-3x3
    sweep: {OP: conv_weight_grad, N: [32], T: [float32, float16]}
    inputs: {x: {shape: [$N, 28, 28, 128]}, dy: {shape: [$N, 28, 28, 128]}}
    attrs: {window: 3, padding: 1}
  - name: resnet-14-3x3
    sweep: {OP: conv_weight_grad, N: [32], T: [float32, float16]}
    inputs: {x: {shape: [$N, 14, 14, 256]}, dy: {shape: [$N, 14, 14, 256]}}
    attrs: {window: 3, padding: 1}
  - name: resnet-14-reduce
    sweep: {OP: conv_weight_grad, N: [32], T: [float32, float16]}
    inputs: {x: {shape: [$N, 14, 14, 1024]}, dy: {shape: [$N, 14, 14, 256]}}
    attrs: {window: 1}
  - name: resnet-7-3x3
    sweep: {OP: conv_weight_grad, N: [32], T: [float32, float16]}
    inputs: {x: {shape: [$N, 7, 7, 512]}, dy: {shape: [$N, 7, 7, 512]}}
    attrs: {window: 3, padding: 1}
  - name: resnext-grouped
    sweep: {OP: conv_weight_grad, N: [32], T: [float32, float16]}
    inputs: {x: {shape: [$N, 28, 28, 256]}, dy: {shape: [$N, 28, 28, 256]}}
    attrs: {window: 3, padding: 1, groups: 32}
  - name: deeplab-dilated
    sweep: {OP: conv_weight_grad, N: [8], T: [float32, float16]}
    inputs: {x: {shape: [$N, 33, 33, 512]}, dy: {shape: [$N, 33, 33, 256]}}
    attrs: {window: 3, padding: 6, dilation: 6}
  - name: diffusion-vae
    sweep: {OP: conv_weight_grad, N: [1], T: [float32, float16]}
    inputs: {x: {shape: [$N, 256, 256, 256]}, dy: {shape: [$N, 256, 256, 256]}}
    attrs: {window: 3, padding: 1}
