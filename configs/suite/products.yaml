# matmul runs on the conv's kernels, so its cases are about how the operands reach them. Then attention.
version: 1
defaults: {op: matmul, dtype: float32, tags: [products]}
cases:
  - name: linear
    dtype: $T
    sweep: {T: [float32, float16, bfloat16]}
    inputs: {a: {shape: [2, 19, 40]}, b: {shape: [24, 40]}, bias: {shape: [24]}, residual: {shape: [2, 19, 24]}}
    attrs: {transpose_b: true, activation: gelu}
  - name: matmul
    sweep:
      - {A: [[19, 40], [40]], B: [[40, 24]], TA: false, TB: false}
      - {A: [[3, 40, 19]], B: [[1, 40, 24]], TA: true, TB: false}
      - {A: [[2, 3, 24, 40], [2, 1, 24, 40]], B: [[2, 3, 40, 20], [3, 40, 20]], TA: false, TB: false}
      - {A: [[19, 40]], B: [[40, 4]], TA: false, TB: false}
      - {A: [[2, 4, 8]], B: [[2, 8, 16]], TA: false, TB: false}
      - {A: [[3, 40, 24]], B: [[3, 20, 40]], TA: true, TB: true}
    inputs: {a: {shape: $A}, b: {shape: $B}}
    attrs: {transpose_a: $TA, transpose_b: $TB, math: strict, acc_dtype: float32}
  - name: matmul-batch-with-bias
    inputs: {a: {shape: [3, 24, 40]}, b: {shape: [3, 40, 20]}, bias: {shape: [20]}, residual: {shape: [3, 24, 20]}}
    attrs: {activation: relu}
  - name: matmul-of-nothing
    inputs: {a: {shape: [5, 0]}, b: {shape: [0, 3]}, bias: {shape: [3]}}

  - name: attention   # partial blocks of queries and of keys, shared heads, and a depth that is padded
    op: attention
    dtype: $T
    sweep: {T: [float32, float16, bfloat16], CAUSAL: [false, true]}
    inputs: {q: {shape: [2, 4, 19, 24]}, k: {shape: [2, 2, 70, 24]}, v: {shape: [2, 2, 70, 8]}}
    attrs: {causal: $CAUSAL}
  - name: attention-masked
    op: attention
    dtype: float16
    sweep:
      - {M: bool, SHAPE: [[2, 1, 1, 9], [70, 1]]}   # the second hides all keys from some queries
      - {M: [float16, float32], SHAPE: [[2, 70, 9]]}
    inputs:
      q: {shape: [2, 70, 2, 24]}
      k: {shape: [2, 9, 2, 24]}
      v: {shape: [2, 9, 2, 8]}
      mask: {shape: $SHAPE, dtype: $M}
    attrs: {layout: blhd, scale: 0.3, acc_dtype: float32}
  - name: attention-packed
    op: attention
    dtype: float16
    inputs: {q: {shape: [2, 69, 3, 2, 16]}}
    attrs: {causal: true}
  - name: attention-large-scores
    op: attention
    inputs:
      q: {shape: [1, 1, 5, 24], fill: "positive(4, 4.1)"}
      k: {shape: [1, 1, 11, 24], fill: "positive(6, 6.5)"}
      v: {shape: [1, 1, 11, 8]}

  # Pieces of every width, several slices of channels, several workgroups down an image, and layers too large to fuse.
  - name: excite
    op: excite
    dtype: $T
    sweep:
      - {T: [float32, float16, bfloat16], X: [[2, 5, 7, 24]], C: 24, H: 6}
      - {T: float16, X: [[2, 3, 296]], C: 296, H: [1, 48, 128]}
      - {T: float32, X: [[2, 1, 37], [2, 37], [2, 30, 30, 37], [2, 0, 37]], C: 37, H: 5}
      - {T: float32, X: [[2, 2, 1152]], C: 1152, H: [48, 130]}
    inputs:
      x: {shape: $X}
      pooled: {shape: [2, $C]}
      w1: {shape: [$H, $C]}
      w2: {shape: [$H, $C]}
      bias1: {shape: [$H]}
      bias2: {shape: [$C], dtype: float32}
    attrs: {activation: silu}
  - name: excite-functions
    op: excite
    sweep: {A: [relu, relu6, hardswish], G: [hardsigmoid, {name: hardsigmoid, slope: 0.2}]}
    inputs: {x: {shape: [3, 9, 12]}, pooled: {shape: [3, 12]}, w1: &layer {shape: [8, 12]}, w2: *layer}
    attrs: {activation: $A, gate: $G, acc_dtype: float32}
