# Video and volume layers. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: conv
cases:
  - name: c3d-first
    sweep: [{N: 4, T: float32, M: [strict, fast, half]}, {N: 4, T: float16, M: strict}]
    inputs: {x: {shape: [$N, 16, 112, 112, 3]}, w: {shape: [64, 3, 3, 3, 3]}}
    attrs: {padding: 1, math: $M}
  - name: c3d-second
    sweep: [{N: 2, T: float32, M: [strict, fast, half]}, {N: 2, T: float16, M: strict}]
    inputs: {x: {shape: [$N, 16, 56, 56, 64]}, w: {shape: [128, 3, 3, 3, 64]}}
    attrs: {padding: 1, math: $M}
  - name: c3d-deep
    sweep: [{N: 4, T: float32, M: [strict, fast, half]}, {N: 4, T: float16, M: strict}]
    inputs: {x: {shape: [$N, 4, 14, 14, 512]}, w: {shape: [512, 3, 3, 3, 512]}}
    attrs: {padding: 1, math: $M}
  - name: unet3d
    sweep: [{N: 2, T: float32, M: [strict, fast, half]}, {N: 2, T: float16, M: strict}]
    inputs: {x: {shape: [$N, 64, 64, 64, 32]}, w: {shape: [32, 3, 3, 3, 32]}}
    attrs: {padding: 1, math: $M}
