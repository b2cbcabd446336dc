# Dense and grouped 2D layers at training batch sizes. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: conv
cases:
  - name: resnet-stem
    sweep: [{N: 32, T: float32, M: [strict, fast, half]}, {N: 32, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 224, 224, 3]}, w: {shape: [64, 7, 7, 3]}}
    attrs: {stride: 2, padding: 3, math: $M}
  - name: resnet-56-3x3
    sweep: [{N: 32, T: float32, M: [strict, fast, half]}, {N: 32, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 56, 56, 64]}, w: {shape: [64, 3, 3, 64]}}
    attrs: {padding: 1, math: $M}
  - name: resnet-56-expand
    sweep: [{N: 32, T: float32, M: [strict, fast, half]}, {N: 32, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 56, 56, 64]}, w: {shape: [256, 1, 1, 64]}}
    attrs: {math: $M}
  - name: resnet-56-reduce
    sweep: [{N: 32, T: float32, M: [strict, fast, half]}, {N: 32, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 56, 56, 256]}, w: {shape: [64, 1, 1, 256]}}
    attrs: {math: $M}
  - name: resnet-56-down
    sweep: [{N: 32, T: float32, M: [strict, fast, half]}, {N: 32, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 56, 56, 128]}, w: {shape: [128, 3, 3, 128]}}
    attrs: {stride: 2, padding: 1, math: $M}
  - name: resnet-28-3x3
    sweep: [{N: 32, T: float32, M: [strict, fast, half]}, {N: 32, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 28, 28, 128]}, w: {shape: [128, 3, 3, 128]}}
    attrs: {padding: 1, math: $M}
  - name: resnet-14-3x3
    sweep: [{N: 32, T: float32, M: [strict, fast, half]}, {N: 32, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 14, 14, 256]}, w: {shape: [256, 3, 3, 256]}}
    attrs: {padding: 1, math: $M}
  - name: resnet-14-reduce
    sweep: [{N: 32, T: float32, M: [strict, fast, half]}, {N: 32, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 14, 14, 1024]}, w: {shape: [256, 1, 1, 1024]}}
    attrs: {math: $M}
  - name: resnet-7-3x3
    sweep: [{N: 32, T: float32, M: [strict, fast, half]}, {N: 32, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 7, 7, 512]}, w: {shape: [512, 3, 3, 512]}}
    attrs: {padding: 1, math: $M}
  - name: resnext-grouped
    sweep: [{N: 32, T: float32, M: [strict, fast, half]}, {N: 32, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 28, 28, 256]}, w: {shape: [256, 3, 3, 8]}}
    attrs: {padding: 1, groups: 32, math: $M}
  - name: deeplab-dilated
    sweep: [{N: 8, T: float32, M: [strict, fast, half]}, {N: 8, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 33, 33, 512]}, w: {shape: [256, 3, 3, 512]}}
    attrs: {padding: 6, dilation: 6, math: $M}
  - name: diffusion-vae
    sweep: [{N: 1, T: float32, M: [strict, fast, half]}, {N: 1, T: [float16, bfloat16], M: strict}]
    inputs: {x: {shape: [$N, 256, 256, 256]}, w: {shape: [256, 3, 3, 256]}}
    attrs: {padding: 1, math: $M}
