# Two outputs, two descriptor sets, a uniform block of vectors, and a local size set by constant id.
cases:
  - name: example-argmax-pool
    op: max_pool_with_argmax
    sweep: {WINDOW: [2, 3]}
    shader:
      file: argmax_pool.comp
      constants: {0: 8, 1: 4}
      threads: [OW, OH, N * C]
      bind: {"1.0": x, "1.1": y, "1.2": indices}
      push:
        size: [W, H]
        output_size: [OW, OH]
        taps: [KW, KH]
        stride: [STRIDE_W, STRIDE_H]
        padding: [PAD_W, PAD_H]
    inputs:
      x: {shape: [2, 3, 9, 12]}
    outputs:
      indices: {dtype: uint32}
    attrs: {window: $WINDOW, stride: 2, padding: 1, layout: nchw, index: pytorch}
