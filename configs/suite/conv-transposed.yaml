# The transposed conv and the gradient by the input, which share their kernels: every way in which strides,
# dilations and paddings divide the taps among the phases.
version: 1
defaults: {op: conv_transpose, tags: [conv, transposed]}
cases:
  - name: transposed-by-example
    inputs: {x: {data: [[[1], [10]]]}, w: {data: [[[1], [2], [3]]]}, bias: {data: [0.5]}}
    attrs: {stride: 2, output_padding: 1}
    expect: {y: {data: [[[1.5], [2.5], [13.5], [20.5], [30.5], [0.5]]]}}
  - name: transposed-1d   # with fewer taps than the stride, some outputs get only the bias
    sweep: {R: [1, 2, 3, 4, 7], S: [1, 2, 3], D: [1, 2], P: [0, same, same_lower, [[4, 1]]]}
    inputs: {x: {shape: [2, 9, 8]}, w: {shape: [8, $R, 4]}, bias: {shape: [4]}}
    attrs: {stride: $S, dilation: $D, padding: $P}
  - name: transposed-2d
    sweep:
      - {T: [float32, float16, bfloat16], R: 4, S: 2, D: 1, P: 1, EXTRA: 0}
      - {T: [float32, float16], R: [2, 3], S: [2, [3, 2]], D: [1, [2, 3]], P: [[[0, 2], [1, 1]]], EXTRA: [0, 1]}
    dtype: $T
    inputs: {x: {shape: [2, 5, 7, 8]}, w: {shape: [8, $R, 4, 4]}, bias: {shape: [4]}}
    attrs: {stride: $S, dilation: $D, padding: $P, output_padding: $EXTRA}
  - name: transposed-3d
    sweep: {S: [2, [1, 2, 3]], D: [1, [3, 1, 2]]}
    inputs: {x: {shape: [2, 3, 4, 5, 8]}, w: {shape: [8, 2, 3, 4, 4]}}
    attrs: {stride: $S, dilation: $D, padding: [[1, 0], [0, 2], [3, 1]]}
  - name: transposed-groups
    sweep: [{G: 2, C: 16, I: [3, 4]}, {G: 8, C: 8, I: [1, 2]}]
    inputs: {x: {shape: [2, 5, 7, $C]}, w: {shape: [$C, 4, 3, $I]}, bias: {shape: [$G * $I]}}
    attrs: {stride: 2, padding: 1, groups: $G}
  - name: transposed-layouts
    sweep:
      - {L: [nhwc, nchw], WL: ohwi, W: [[8, 1, 4, 3]]}
      - {L: [nhwc, nchw], WL: hwio, W: [[1, 4, 3, 8]]}
      - {L: [nhwc, nchw], WL: oihw, W: [[8, 3, 1, 4]]}
    inputs: {x: {shape: [2, 8, 5, 8]}, w: {shape: $W}, bias: {shape: [3]}}
    attrs: {stride: 2, layout: $L, weight_layout: $WL}
  - name: transposed-activations
    inputs: {x: {shape: [2, 5, 7, 8]}, w: {shape: [8, 1, 4, 4]}, bias: {shape: [4]}, alpha: {shape: [4]}}
    attrs: {stride: 2, activation: prelu, input_activation: sigmoid, weight_activation: relu}
  - name: transposed-sums
    sweep: &sums
      - {T: float16, OUT: float32, ACC: float32, M: strict}
      - {T: float32, OUT: float32, ACC: float64, M: strict}
      - {T: float32, OUT: float32, ACC: float32, M: [fast, half]}
    dtype: $T
    inputs: {x: {shape: [2, 5, 7, 8]}, w: {shape: [8, 3, 3, 4]}}
    attrs: {stride: 2, out_dtype: $OUT, acc_dtype: $ACC, math: $M}
  - name: transposed-winograd   # each phase is a 3x3 conv
    sweep: [{R: 6, S: 2, P: 1}, {R: 3, S: 1, P: 3}]
    inputs: {x: {shape: [2, 9, 10, 16]}, w: {shape: [16, $R, $R, 16]}, bias: {shape: [16]}}
    attrs: {stride: $S, padding: $P, math: fast}
  - name: transposed-special   # no zeros lie between the inputs, so an infinite weight spoils only its own phase
    sweep: [{X: special, W: integers}, {X: 1, W: special}]
    inputs: {x: {shape: [1, 9, 1], fill: $X}, w: {shape: [1, 3, 8], fill: $W}}
    attrs: {stride: 2}
  - name: transposed-empty
    sweep: [{X: [[0, 4, 8], [2, 0, 8]], O: 8}, {X: [[2, 4, 0]], O: 0}]
    inputs: {x: {shape: $X}, w: {shape: [$O, 3, 4]}, bias: {shape: [4]}}
    attrs: {stride: 2}
    tags: [conv, transposed, empty]

  - name: input-grad   # the last cells of x may lie in no window
    op: conv_input_grad
    sweep:
      - {T: [float32, float16], R: [1, 3], S: [1, 2, 3], D: 1, H: [9, 10]}
      - {T: [float32, bfloat16], R: 3, S: 2, D: [2, 3], H: 10}
    dtype: $T
    inputs:
      dy: {shape: [2, ($H - ($R - 1) * $D) // $S + 1, 5 // $S + 1, 8]}
      w: {shape: [8, $R, 2, 4]}
    attrs: {input_shape: [2, $H, 5, 4], stride: $S, dilation: [$D, 1], padding: [[1, 0], [1, 1]]}
  - name: input-grad-groups
    op: conv_input_grad
    sweep: [{G: 8, I: 1, S: [1, 2]}, {G: 2, I: 4, S: 2}]
    inputs: {dy: {shape: [2, 8, 6 // $S, 8 // $S]}, w: {shape: [8, $I, 3, 3]}}
    attrs: {input_shape: [2, 8, 6, 8], stride: $S, padding: same, groups: $G, layout: nchw, weight_layout: oihw}
  - name: transposed-channels-first-halves
    dtype: float16
    inputs: {x: {shape: [2, 16, 4, 5]}, w: {shape: [16, 16, 2, 2]}, bias: {shape: [16]}}
    attrs: {stride: 2, layout: nchw, weight_layout: oihw}
  - name: input-grad-depthwise
    op: conv_input_grad
    dtype: float16
    inputs: {dy: {shape: [2, 6, 7, 6]}, w: {shape: [6, 3, 5, 1]}}
    attrs: {input_shape: [2, 6, 7, 6], padding: same, groups: 6}
  - name: input-grad-sums
    op: conv_input_grad
    sweep: *sums
    dtype: $T
    inputs: {dy: {shape: [2, 12, 11, 16]}, w: {shape: [16, 3, 3, 16]}}
    attrs: {input_shape: [2, 12, 11, 16], padding: 1, out_dtype: $OUT, acc_dtype: $ACC, math: $M}
  # With few filters, all phases are one conv. Its window then has zeros, which must not spread an infinity.
  - name: transposed-few-filters
    op: conv_transpose
    sweep: [{T: float16, R: [3, 7], S: 2}, {T: bfloat16, R: 5, S: 3}]
    dtype: $T
    inputs: {x: {shape: [2, 4, 5, 16]}, w: {shape: [16, $R, $R, 3]}, bias: {shape: [3]}}
    attrs: {stride: $S, padding: 1, activation: relu}
  - name: transposed-few-filters-special
    op: conv_input_grad
    dtype: float16
    inputs: {dy: {shape: [1, 8, 1], data: [1, .inf, 2, 3, 4, .nan, 5, 6]}, w: {shape: [1, 3, 2], fill: 1}}
    attrs: {stride: 2, padding: 1, input_shape: [1, 16, 2]}
