# A convolution, with float32 or float16 weights. Try it with `vkrun run`, `fuzz`, `bench` and `tune`.
cases:
  - name: example-conv
    op: conv
    sweep:
      - {T: float32, GLSL: float, STRIDE: [1, 2]}
      - {T: float16, GLSL: float16_t, STRIDE: 1}
    shader:
      file: conv.comp
      defines: {WEIGHT: $GLSL}
      constants: {TILE: 4}
      threads: [OW, OH, "N * ceil_div(K, TILE)"]
      requires: [G == 1]
      tune: {TILE: [1, 2, 4, 8]}
    inputs:
      x: {shape: [2, 13, 11, 5]}
      w: {shape: [6, 3, 3, 5], dtype: $T}
      bias: {shape: [6]}
    attrs: {stride: $STRIDE, padding: 1}
