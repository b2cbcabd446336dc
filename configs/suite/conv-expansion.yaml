# Strips that cross images, slices alone and in pairs, and windows that reach past a neighbour's cells.
version: 1
defaults: {op: expand_depthwise, dtype: $T}
cases:
  - name: expansion
    sweep:
      - {T: [float16, bfloat16, float32], C: 24, H: 18, R: 3, S: 1}
      - {T: float16, C: [8, 40], H: 20, R: [3, 5], S: [1, 2]}
      - {T: float16, C: [0, 5], H: 3, R: 3, S: 3}
    inputs:
      x: {shape: [3, 9, 11, $C]}
      w1: {shape: [$H, $C]}
      w2: {shape: [$H, $R, $R]}
      bias1: {shape: [$H]}
      bias2: {shape: [$H], dtype: float32}
    attrs: {stride: $S, padding: same, activation1: silu, activation2: relu6}
  - name: expansion-windows
    sweep: {T: float16, P: [valid, [[0, 3], [7, 2]]]}
    inputs: {x: {shape: [2, 5, 37, 16]}, w1: {shape: [16, 16]}, w2: {shape: [16, 2, 7]}}
    attrs: {stride: [2, 1], padding: $P, activation1: elu, acc_dtype: float32}
  - name: expansion-special-values
    sweep: {T: float16}
    inputs: {x: {shape: [2, 6, 7, 8], fill: special}, w1: {shape: [16, 8], fill: integers}, w2: {shape: [16, 3, 3]}}
    attrs: {padding: 1, activation1: relu6}
