# Moving elements. A pipeline serves a width of unit, so most cases here share a few.
version: 1
defaults: {dtype: float32, tags: [movement]}
cases:
  - name: transpose-types
    op: transpose
    dtype: $T
    sweep: {T: [float32, float16, bfloat16, complex64, bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    inputs: {x: {shape: [37, 35]}}
  - name: transpose
    op: transpose
    dtype: float16
    sweep:
      - {X: [[2, 72, 5, 16]], AXES: [[0, 2, 3, 1], [0, 3, 1, 2]]}   # whole pieces on both sides, and partial tiles
      - {X: [[2, 5, 3, 16]], AXES: [[0, 2, 1, 3]]}                  # the rows stay together
      - {X: [[2, 3, 2, 3, 2, 3, 2, 3]], AXES: [[7, 5, 3, 1, -2, 4, 2, 0]]}
    inputs: {x: {shape: $X}}
    attrs: {axes: $AXES}
  - name: transpose-and-cast
    op: transpose
    dtype: $T
    sweep: [{T: float32, TO: [float16, bfloat16]}, {T: [float16, bfloat16], TO: float32}]
    inputs: {x: {shape: [2, 3, 68]}}
    attrs: {axes: [0, 2, 1], out_dtype: $TO}
  - name: slice
    op: slice
    sweep:
      - {FROM: [[4], [1]], TO: [[20]], BY: [[1]]}   # aligned, and not
      - {FROM: [[-2]], TO: [[-100]], BY: [[-3]]}
    inputs: {x: {shape: [3, 5, 24]}}
    attrs: {starts: $FROM, stops: $TO, steps: $BY, axes: [-1]}
  - name: expand
    op: expand
    sweep: {X: [[3, 1, 8], [3, 5, 1], []]}
    inputs: {x: {shape: $X}}
    attrs: {shape: [2, 1, 5, 8]}
  - name: pad
    op: pad
    sweep:
      MODE: [constant, edge, reflect, wrap]
      PADS: [[0, [2, 1], 0], [[1, 0], [-1, 9], [7, -1]]]   # the second is wider than x, and crops
    inputs: {x: {shape: [1, 5, 4]}}
    attrs: {pads: $PADS, mode: $MODE, value: -1.5}
  - name: concat
    op: concat
    dtype: float16
    sweep: {C: [8, 3]}
    inputs: {x0: {shape: [2, 5, $C]}, x1: {shape: [2, 5, 0]}, x2: {shape: [2, 5, 16]}, x3: {shape: [2, 5, 8]}}
    attrs: {axis: -1}
  - name: concat-past-one-dispatch
    op: concat
    dtype: float16
    inputs: {x0: &part {shape: [3, 8]}, x1: *part, x2: *part, x3: *part, x4: *part, x5: *part, x6: *part,
             x7: *part, x8: *part, x9: *part, x10: *part, x11: *part, x12: *part, x13: *part}
    attrs: {axis: 1}
  - name: split
    op: split
    inputs: {x: {shape: [3, 19, 2]}}
    attrs: {sizes: [4, 0, 14, 1], axis: 1}
  - name: gather
    op: gather
    sweep: {AXIS: [0, 1], I: [int32, int64]}
    inputs: {x: {shape: [11, 8]}, indices: {shape: [2, 7], dtype: $I}}
    attrs: {axis: $AXIS}
  - name: gather-negative-and-out-of-range
    op: gather
    inputs:
      x: {shape: [5, 4]}
      indices: {dtype: int64, data: [-1, -5, -6, 4, 5, 4294967297, -4294967295, -2147483648, 2147483647]}
  - name: pixel-shuffle
    op: $OP
    sweep: {OP: [pixel_shuffle, pixel_unshuffle], LAYOUT: [nhwc, nchw], ORDER: [crd, dcr]}
    inputs: {x: {shape: [2, 8, 6, 12]}}
    attrs: {factor: 2, layout: $LAYOUT, order: $ORDER}
  - name: resize-nearest   # 6 to 4 puts every other output on a tie
    op: resize
    sweep: {ROUNDING: [round_prefer_floor, round_prefer_ceil, floor, ceil], AT: [half_pixel, asymmetric]}
    inputs: {x: {shape: [2, 6, 5, 4]}}
    attrs: {size: [4, 13], rounding: $ROUNDING, coordinates: $AT}
  - name: resize-linear
    op: resize
    sweep: {AT: [half_pixel, half_pixel_symmetric, pytorch_half_pixel, align_corners, asymmetric], LAYOUT: [nhwc, nchw]}
    inputs: {x: {shape: [2, 6, 5, 4]}}
    attrs: {scale: [0.3, 2.6], mode: linear, coordinates: $AT, layout: $LAYOUT}
  - name: resize-volume
    op: resize
    dtype: $T
    sweep: {T: [float16, bfloat16]}
    inputs: {x: {shape: [1, 3, 4, 5, 8]}}
    attrs: {size: [5, 7, 3], mode: linear}
  - name: resize-special
    op: resize
    inputs: {x: {shape: [1, 35, 1], fill: special}}
    attrs: {scale: 3, mode: linear}
  - name: resize-past-32-bit-products
    op: resize
    inputs: {x: {shape: [1, 50021, 1]}}
    attrs: {size: 70001}
