# Where the window stands. Axes differ in size, taps, stride, dilation and padding, so a swapped axis shows.
version: 1
defaults: {op: conv, tags: [conv]}
cases:
  - name: conv-1d
    sweep: {R: [1, 4, 5], S: [1, 3], D: [1, 2], P: [valid, same, same_lower, [[3, 1]]]}
    inputs: {x: {shape: [2, 20, 5]}, w: {shape: [6, $R, 5]}}
    attrs: {stride: $S, dilation: $D, padding: $P}
  - name: conv-2d
    sweep:
      S: [1, 2, [1, 3], [2, 1]]
      D: [1, [2, 1], [1, 3]]
      P: [0, [1, 2], same, same_lower, [[0, 2], [3, 1]]]
    inputs: {x: {shape: [2, 10, 13, 4]}, w: {shape: [8, 3, 2, 4]}}
    attrs: {stride: $S, dilation: $D, padding: $P}
  - name: conv-3d
    sweep:
      S: [1, [2, 1, 3], [1, 3, 2]]
      D: [1, [2, 3, 1], [3, 1, 2]]
      P: [valid, same, [[2, 0], [0, 1], [1, 3]]]
    inputs: {x: {shape: [2, 6, 9, 11, 3]}, w: {shape: [5, 2, 3, 4, 3]}}
    attrs: {stride: $S, dilation: $D, padding: $P}
  - name: conv-2d-types
    sweep: {T: [float16, int8], C: [3, 16], S: [[1, 3], [2, 1]], D: [[2, 1], [1, 3]]}
    dtype: $T
    inputs: {x: {shape: [2, 10, 13, $C]}, w: {shape: [16, 3, 2, $C]}}
    attrs: {stride: $S, dilation: $D, padding: [[0, 2], [3, 1]]}
  - name: conv-3d-types
    sweep: {T: [float32, float16, int8], S: [1, [2, 1, 3]], D: [1, [2, 3, 1]]}
    dtype: $T
    inputs: {x: {shape: [2, 6, 9, 11, 16]}, w: {shape: [16, 2, 3, 4, 16]}}
    attrs: {stride: $S, dilation: $D, padding: [[2, 0], [0, 1], [1, 3]]}

  # 32 and 64 taps are as many as the bits of a mask hold.
  - name: conv-taps
    sweep:
      - {T: [float32, float16], C: [3, 8], KH: 7, KW: 7}
      - {T: [float32, float16], C: 8, KH: [4, 8], KW: 8}
      - {T: [float32, float16], C: 8, KH: [3, 11], KW: 11}
      - {T: float32, C: 8, KH: 1, KW: [7, 33, 65]}
      - {T: float32, C: 8, KH: [7, 33], KW: 1}
    dtype: $T
    inputs: {x: {shape: [1, 15, 36, $C]}, w: {shape: [16, $KH, $KW, $C]}}
    attrs: {stride: 2, padding: same}
  - name: conv-patches
    sweep: {R: [2, 4, 16]}
    inputs: {x: {shape: [2, 33, 48, 3]}, w: {shape: [24, $R, $R, 3]}}
    attrs: {stride: $R}
  - name: conv-pointwise-not-plain
    sweep: {T: [float32, float16], S: [1, [2, 3]], P: [0, 1, [[0, 1], [0, 2]]]}
    dtype: $T
    inputs: {x: {shape: [2, 7, 8, 16]}, w: {shape: [16, 1, 1, 16]}, bias: {shape: [16]}}
    attrs: {stride: $S, padding: $P}
  - name: conv-mostly-padding
    sweep: {T: [float32, float16], P: [4, 9], D: [1, 4]}
    dtype: $T
    inputs: {x: {shape: [1, 2, 3, 8]}, w: {shape: [8, 3, 3, 8]}, bias: {shape: [8]}}
    attrs: {padding: $P, dilation: $D}

  - name: conv-1d-layouts
    sweep: {L: [nwc, ncw], WL: [owi, wio, oiw]}
    inputs: {x: {shape: [2, 6, 6]}, w: {shape: [6, 6, 6]}, bias: {shape: [6]}}
    attrs: {layout: $L, weight_layout: $WL, padding: [[4, 2]]}
  - name: conv-2d-layouts
    sweep:
      - {T: &types [float32, float16, int8], L: nhwc, X: &last [[2, 7, 9, 8]], WL: hwio, W: [[3, 2, 8, 24]]}
      - {T: *types, L: nhwc, X: *last, WL: oihw, W: [[24, 8, 3, 2]]}
      - {T: *types, L: nchw, X: &first [[2, 8, 7, 9]], WL: ohwi, W: [[24, 3, 2, 8]]}
      - {T: *types, L: nchw, X: *first, WL: hwio, W: [[3, 2, 8, 24]]}
      - {T: *types, L: nchw, X: *first, WL: oihw, W: [[24, 8, 3, 2]]}
    dtype: $T
    inputs: {x: {shape: $X}, w: {shape: $W}}
    attrs: {layout: $L, weight_layout: $WL, padding: 1}
  - name: conv-3d-layouts
    sweep:
      - {L: ndhwc, X: &last3 [[2, 5, 6, 7, 8]], WL: dhwio, W: [[2, 3, 4, 8, 5]]}
      - {L: ndhwc, X: *last3, WL: oidhw, W: [[5, 8, 2, 3, 4]]}
      - {L: ncdhw, X: &first3 [[2, 8, 5, 6, 7]], WL: odhwi, W: [[5, 2, 3, 4, 8]]}
      - {L: ncdhw, X: *first3, WL: dhwio, W: [[2, 3, 4, 8, 5]]}
      - {L: ncdhw, X: *first3, WL: oidhw, W: [[5, 8, 2, 3, 4]]}
    inputs: {x: {shape: $X}, w: {shape: $W}, bias: {shape: [5]}}
    attrs: {layout: $L, weight_layout: $WL, stride: [1, 2, 1], padding: same}
  - name: conv-channels-first-tiles
    sweep: {T: [float32, float16], C: [1, 33, 64], K: [1, 33, 64]}
    dtype: $T
    inputs: {x: {shape: [2, $C, 5, 13]}, w: {shape: [$K, $C, 3, 3]}, bias: {shape: [$K]}}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1}

  - name: conv-empty
    sweep:
      - {T: *types, X: [[0, 4, 4, 8], [2, 0, 4, 8], [2, 4, 0, 8]], K: 8}
      - {T: *types, X: [[2, 4, 4, 0]], K: 8}   # nothing to sum: y is the bias
      - {T: *types, X: [[2, 4, 4, 8]], K: 0}
    dtype: $T
    inputs: {x: {shape: $X}, w: {shape: [$K, 3, 3, "dim(x, -1)"]}, bias: {shape: [$K]}}
    attrs: {padding: same}
    tags: [conv, empty]
