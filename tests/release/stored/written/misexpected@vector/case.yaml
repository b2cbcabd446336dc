version: 1
cases:
  - name: misexpected
    op: mul
    seed: 0
    kernel: vector
    inputs:
      a: {shape: [2], dtype: float32, file: a.npy}
      b: {shape: [2], dtype: float32, file: b.npy}
    expect:
      y: {shape: [2], dtype: float32, file: y.expect.npy}
