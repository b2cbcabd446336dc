version: 1
cases:
  - name: wrong
    op: add
    inputs:
      a: {shape: [1, 1], dtype: float32}
      b: {shape: [1, 1], dtype: float32}
    shader:
      file: ../cases/combine.comp
      threads: [numel(y)]
      constants: {0: 8}
      push: [numel(y), 0]
      defines: {'COMBINE(u, v)': (u - v)}
    seed: 0
