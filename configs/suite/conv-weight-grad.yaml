# The gradient by the weights: sizes on both sides of the tiles' edges, sums that are split, and small groups.
version: 1
defaults: {op: conv_weight_grad, tags: [conv, weight-grad]}
cases:
  - name: weight-grad-by-example
    inputs: {x: {data: [[[1], [2], [3]]]}, dy: {data: [[[10], [100]]]}}
    attrs: {window: 2}
    expect: {dw: {data: [[[210], [320]]]}}
  - name: weight-grad-channels
    sweep:
      - {T: [float32, float16], C: [1, 3, 8, 17, 36], K: [1, 5, 32, 33]}
      - {T: bfloat16, C: 8, K: 32}
    dtype: $T
    inputs: {x: {shape: [2, 5, 7, $C]}, dy: {shape: [2, 5, 7, $K]}}
    attrs: {window: 3, padding: 1}
  - name: weight-grad-pixels
    sweep: {T: [float32, float16], W: [1, 15, 16, 17, 64, 65, 257], R: [1, 2]}
    dtype: $T
    inputs: {x: {shape: [1, $W, 8]}, dy: {shape: [1, $W, 8]}}
    attrs: {window: $R, padding: same}
  - name: weight-grad-2d
    sweep: {G: [1, 8], S: [1, 2], D: [1, 2]}
    inputs: {x: {shape: [2, 11, 13, 8]}, dy: {shape: [2, (12 - $D) // $S + 1, (15 - 2 * $D) // 2 + 1, 8]}}
    attrs: {window: [2, 3], stride: [$S, 2], dilation: $D, padding: [[2, 0], [1, 2]], groups: $G}
  - name: weight-grad-3d
    sweep: {G: [1, 8]}
    inputs: {x: {shape: [2, 6, 9, 11, 8]}, dy: {shape: [2, 3, 7, 5, 8]}}
    attrs: {window: [2, 3, 3], stride: [2, 1, 2], dilation: [2, 2, 3], padding: [[1, 0], [0, 2], [3, 1]], groups: $G}
  - name: weight-grad-groups
    sweep:
      - {T: [float32, float16], G: [2, 6, 12], C: [4, 3], K: 8}
      - {T: float32, G: 3, C: [1, 40], K: 2}
    dtype: $T
    inputs: {x: {shape: [2, 5, 7, $G * $C]}, dy: {shape: [2, 5, 7, $G * $K]}}
    attrs: {window: 3, padding: 1, groups: $G}
  - name: weight-grad-depthwise
    sweep: [{T: float32, C: [3, 4, 36, 260], W: [7, 40]}, {T: [float16, bfloat16], C: 8, W: 7}]
    dtype: $T
    inputs: {x: {shape: [2, 9, $W, $C]}, dy: {shape: [2, 9, $W, $C]}}
    attrs: {window: 3, padding: 1, groups: $C}
  - name: weight-grad-strips   # runs of 4, 2 and 1 columns, and strips that end at different rows
    sweep:
      - {T: float16, H: 5, W: [8, 6], D: 1}
      - {T: float16, H: 11, W: 7, D: [1, 2]}
      - {T: bfloat16, H: 5, W: 8, D: 1}
    dtype: $T
    inputs: {x: {shape: [3, $H, $W, 20]}, dy: {shape: [3, $H, $W, 36]}}
    attrs: {window: 3, padding: $D, dilation: $D}
  - name: weight-grad-strips-3d
    dtype: float16
    inputs: {x: {shape: [2, 5, 4, 6, 16]}, dy: {shape: [2, 3, 2, 6, 16]}}
    attrs: {window: [2, 3, 3], stride: [2, 1, 1], padding: [[1, 0], [0, 0], [1, 1]], groups: 2}
  - name: weight-grad-layouts
    sweep: {L: [nhwc, nchw], WL: [ohwi, hwio, oihw], G: [2, 8]}
    inputs: {x: {shape: [2, 8, 5, 8]}, dy: {shape: [2, 8, 5, 8]}}
    attrs: {window: [2, 3], padding: same_lower, layout: $L, weight_layout: $WL, groups: $G}
  - name: weight-grad-sums
    sweep:
      - {T: float16, OUT: float32, ACC: float32, M: strict}
      - {T: float32, OUT: float32, ACC: float64, M: strict}
      - {T: float32, OUT: float32, ACC: float32, M: [fast, half]}
    dtype: $T
    inputs: {x: {shape: [2, 5, 7, 8]}, dy: {shape: [2, 5, 7, 8]}}
    attrs: {window: 3, padding: 1, out_dtype: $OUT, acc_dtype: $ACC, math: $M}
  - name: weight-grad-special   # the last cell of x lies in no window, and must not count
    sweep: {G: [1, 8]}
    inputs: {x: {shape: [1, 8, 8], fill: special}, dy: {shape: [1, 3, 8], fill: 1}}
    attrs: {window: 3, stride: 2, groups: $G}
  - name: weight-grad-past-65535-pixels   # Mesa 22.3 ends the loops of an invocation there
    sweep: {G: [1, 4]}
    inputs: {x: {shape: [2, 35001, 4]}, dy: {shape: [2, 34999, 4]}}
    attrs: {window: 3, groups: $G}
  - name: weight-grad-empty
    sweep: [{X: [[0, 4, 8]], Y: [[0, 4, 4]]}, {X: [[2, 0, 8]], Y: [[2, 0, 4]]}, {X: [[2, 4, 0]], Y: [[2, 4, 4]]}]
    inputs: {x: {shape: $X}, dy: {shape: $Y}}
    attrs: {window: 3, padding: same}
    tags: [conv, weight-grad, empty]
