# What the patch, pointwise and planes kernels cut differently: strips that share a tile, thin channels, pixels in runs.
version: 1
defaults: {op: conv, dtype: $T}
cases:
  - name: conv-strips
    sweep:
      - {T: float16, M: strict, W: [5, 16, 19], S: [1, 2], D: [1, 2]}
      - {T: bfloat16, M: strict, W: 5, S: 1, D: 1}
      - {T: float32, M: [half, fast], W: 7, S: [1, 2], D: 1}
    inputs: {x: {shape: [3, 8, $W, 40]}, w: {shape: [24, 3, 3, 40]}, bias: {shape: [24]}}
    attrs: {padding: same, stride: $S, dilation: $D, math: $M, activation: relu}
  - name: conv-thin-slices
    sweep: {T: float16, C: [1, 3, 4, 7, 8], R: [2, 5]}
    inputs: {x: {shape: [2, 9, 11, $C], fill: special}, w: {shape: [19, $R, $R, $C], fill: integers}}
    attrs: {padding: 1, stride: [1, 2]}
  - name: conv-groups-side-by-side
    sweep: {T: float16, C: [8, 16], K: [4, 8, 18]}
    inputs: {x: {shape: [2, 6, 9, 4 * $C]}, w: {shape: [4 * $K, 3, 3, $C]}}
    attrs: {padding: 1, groups: 4}
  - name: conv-depth-steps
    sweep: [{T: float16, M: strict}, {T: float32, M: half}]
    inputs: {x: {shape: [2, 4, 5, 6, 20]}, w: {shape: [16, 3, 3, 2, 20]}}
    attrs: {padding: 1, dilation: [2, 1, 1], math: $M}
  - name: conv-pixel-runs
    sweep:
      - {T: float16, M: strict, W: [5, 6, 8], R: [1, 3]}
      - {T: float32, M: [strict, half], W: 6, R: [1, 3]}
    inputs: {x: {shape: [3, 20, 5, $W]}, w: {shape: [21, 20, $R, $R]}, bias: {shape: [21]}}
    attrs: {layout: nchw, weight_layout: oihw, padding: same, math: $M}
  - name: conv-skewed-runs   # the channels of an image start at each place within a run of four pixels
    sweep: {N: [1, 3], W: [9, 10]}
    dtype: float16
    inputs: {x: {shape: [$N, 44, 9, $W]}, w: {shape: [21, 44, 1, 1]}}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: conv-skewed-filters   # so many that each subgroup can take filters of one skew
    dtype: float16
    inputs: {x: {shape: [8, 8, 9, 9]}, w: {shape: [512, 8, 1, 1]}, bias: {shape: [512]}}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: conv-many-channels-first
    sweep: [{T: float16, S: 7}, {T: bfloat16, S: 6}]
    inputs: {x: {shape: [2, 1000, $S, $S]}, w: {shape: [24, 1000, 1, 1]}}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: conv-many-channels-last   # few subgroups read each pixel, so they load it directly
    sweep: {T: [float16, bfloat16]}
    inputs: {x: {shape: [1, 7, 7, 2056]}, w: {shape: [24, 1, 1, 2056]}}
  - name: input-grad-skewed-runs
    op: conv_input_grad
    dtype: float16
    inputs: {dy: {shape: [2, 44, 7, 7]}, w: {shape: [44, 21, 1, 1]}}
    attrs: {layout: nchw, weight_layout: oihw, input_shape: [2, 21, 7, 7]}
  - name: conv-last-channels
    sweep:
      - {T: float16, M: strict, C: [37, 38, 39, 44], W: [7, 8]}
      - {T: float32, M: [strict, half, fast], C: 38, W: 7}
    inputs: {x: {shape: [3, $C, 7, $W]}, w: {shape: [21, $C, 1, 1]}}
    attrs: {layout: nchw, weight_layout: oihw, math: $M}
  - name: conv-planes
    sweep: {T: [float32, float16], W: [7, 10, 16], S: [1, 2], C: [1, 4]}
    inputs: {x: {shape: [2, 8, 8, $W]}, w: {shape: [8, $C, 3, 3]}, bias: {shape: [8]}}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, stride: $S, groups: 8 // $C, activation: relu6}
  - name: conv-few-filters
    sweep: {T: [float32, float16], K: [1, 3, 6], C: [6, 72]}
    inputs: {x: {shape: [2, 7, 9, $C]}, w: {shape: [$K, 3, 3, $C]}, bias: {shape: [$K]}}
    attrs: {padding: 1}
