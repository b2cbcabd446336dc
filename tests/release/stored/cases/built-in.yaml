version: 1
defaults: {dtype: Float32, tags: [stored]}
cases:
  - name: layer
    op: conv
    sweep: [{C: [3], T: float32, M: [strict, fast]}, {C: 4, T: float16, M: strict}]
    dtype: $T
    inputs:
      x: {shape: [1, 5, 5, $C]}
      w: {shape: [2, 3, 3, "dim(x, -1)"]}
      bias: {shape: [2], fill: 0.5}
    attrs: {stride: 2, padding: same, activation: relu, layout: NHWC, math: $M}
    kernel: naive
  - name: argmax
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 2, 2, 1], data: [-4, -1, -3, -2]}}
    attrs: {window: 2}
    expect: {y: {data: [-1]}, indices: {data: [1]}}
  - name: loose
    op: div
    inputs: {a: {shape: [2, 3], fill: arange}, b: {data: 3}}
    tolerance: {atol: 1.0e-6, rtol: 1.0e-5, ulp: 4}
    seed: 3
    timeout: 100
  - name: refused
    op: add
    inputs: {a: {shape: [2]}, b: {shape: [3]}}
    expect_error: broadcast
  - name: misexpected
    op: mul
    inputs: {a: {data: [1, 2]}, b: {data: [3, 4]}}
    expect: {y: {data: [3, 9]}}
