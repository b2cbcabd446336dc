# Images. The built-in layout nc4hw4 turns a plain tensor into [N * C/4, H, W, 4], and back.
cases:
  - name: example-texture-pool
    op: avg_pool
    sweep: [{T: float32, FORMAT: rgba32f}, {T: float16, FORMAT: rgba16f}]
    dtype: $T
    shader:
      file: texture_pool.comp
      defines: {FORMAT: $FORMAT}
      threads: [OW, OH, "N * ceil_div(C, 4)"]
      push: {taps: [KW, KH], step: [STRIDE_W, STRIDE_H], padding: [PAD_W, PAD_H]}
    inputs: {x: {shape: [2, 11, 9, 6], pack: nc4hw4}}
    outputs: {y: {pack: nc4hw4}}
    attrs: {window: 3, stride: 2, padding: 1, count_padding: false}
