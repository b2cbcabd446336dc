# bfloat16, and float32 with `math: half`, through each kind of conv kernel.
version: 1
defaults: {op: conv}
cases:
  - name: conv-bfloat16
    dtype: bfloat16
    sweep: {G: [1, 4, 16], OUT: [bfloat16, float32], L: [nhwc, nchw]}
    inputs: {x: {shape: [2, 16, 16, 16]}, w: {shape: [16, 3, 3, 16 // $G]}, bias: {shape: [16]}}
    attrs: {padding: 1, groups: $G, out_dtype: $OUT, layout: $L, activation: silu}
  - name: conv-bfloat16-operands
    dtype: bfloat16
    inputs: {x: {shape: [1, 9, 24]}, w: {shape: [20, 3, 24]}}
    attrs: {input_activation: tanh, weight_activation: {name: scale, factor: 0.3}}
  - name: conv-half
    sweep: {C: [3, 32], R: [1, 3], A: [linear, tanh]}
    inputs: {x: {shape: [2, 7, 8, $C]}, w: {shape: [24, $R, $R, $C]}, bias: {shape: [24]}}
    attrs: {padding: same, math: half, input_activation: $A}
  - name: conv-half-wide-window
    inputs: {x: {shape: [1, 12, 12, 8]}, w: {shape: [16, 10, 10, 8]}}
    attrs: {math: half}
