# 2D layers for one image, where few outputs must fill the whole device. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: conv
cases:
  - name: resnet-stem
    sweep: [{N: 1, T: float32, M: [strict, fast]}, {N: 1, T: float16, M: strict}]
    inputs: {x: {shape: [$N, 224, 224, 3]}, w: {shape: [64, 7, 7, 3]}}
    attrs: {stride: 2, padding: 3, math: $M}
  - name: resnet-56-3x3
    sweep: [{N: 1, T: float32, M: [strict, fast]}, {N: 1, T: float16, M: strict}]
    inputs: {x: {shape: [$N, 56, 56, 64]}, w: {shape: [64, 3, 3, 64]}}
    attrs: {padding: 1, math: $M}
  - name: resnet-14-3x3
    sweep: [{N: 1, T: float32, M: [strict, fast]}, {N: 1, T: float16, M: strict}]
    inputs: {x: {shape: [$N, 14, 14, 256]}, w: {shape: [256, 3, 3, 256]}}
    attrs: {padding: 1, math: $M}
  - name: resnet-14-reduce
    sweep: [{N: 1, T: float32, M: [strict, fast]}, {N: 1, T: float16, M: strict}]
    inputs: {x: {shape: [$N, 14, 14, 1024]}, w: {shape: [256, 1, 1, 1024]}}
    attrs: {math: $M}
  - name: resnet-7-3x3
    sweep: [{N: 1, T: float32, M: [strict, fast]}, {N: 1, T: float16, M: strict}]
    inputs: {x: {shape: [$N, 7, 7, 512]}, w: {shape: [512, 3, 3, 512]}}
    attrs: {padding: 1, math: $M}
  - name: mobilenet-expand
    sweep: [{N: 1, T: float32, M: [strict, fast]}, {N: 1, T: float16, M: strict}]
    inputs: {x: {shape: [$N, 56, 56, 24]}, w: {shape: [144, 1, 1, 24]}}
    attrs: {math: $M}
