# Sizes on both sides of every vector width and tile edge, along each axis of the implicit matrix product:
# output pixels, output channels (K), and input channels (C) times taps.
version: 1
defaults: {op: conv, dtype: $T, tags: [conv]}
cases:
  - name: conv-input-channels
    sweep: {T: [float32, float16, int8], R: [1, 3], C: [1, 2, 3, 4, 5, 8, 12, 16, 17, 32, 33, 64, 65, 128, 129]}
    inputs: {x: {shape: [2, 5, 7, $C]}, w: {shape: [16, $R, $R, $C]}}
    attrs: {padding: same}
  - name: conv-output-channels
    sweep: {T: [float32, float16, int8], C: [3, 16], K: [1, 2, 3, 4, 5, 8, 12, 16, 17, 32, 33, 64, 65, 128, 129, 260]}
    inputs: {x: {shape: [2, 5, 7, $C]}, w: {shape: [$K, 3, 3, $C]}, bias: {shape: [$K]}}
    attrs: {padding: 1}
  - name: conv-pixels
    sweep: {T: [float32, float16], W: [1, 3, 4, 7, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257], K: [5, 32]}
    inputs: {x: {shape: [1, 1, $W, 8]}, w: {shape: [$K, 3, 3, 8]}, bias: {shape: [$K]}}
    attrs: {padding: 1}
  - name: conv-tile-spans-images
    sweep: {T: [float32, float16], N: [3, 17, 65], H: [1, 3]}
    inputs: {x: {shape: [$N, $H, 2, 8]}, w: {shape: [16, 3, 3, 8]}}
    attrs: {padding: 1}
  - name: conv-many-tiles
    sweep:
      - {T: [float32, float16], R: [1, 3], C: 32, K: [64, 136]}
      - {T: [float32, float16, int8], R: 3, C: 19, K: 131}
    inputs: {x: {shape: [3, 19, 23, $C]}, w: {shape: [$K, $R, $R, $C]}, bias: {shape: [$K]}}
    attrs: {padding: same}

  # Channels in multiples of 8 are what matrix units take.
  - name: conv-matrix-units
    sweep: {T: float16, OUT: [float16, float32], C: [8, 16, 24, 40, 64, 72], K: [8, 24, 64, 72, 136]}
    inputs: {x: {shape: [2, 9, 11, $C]}, w: {shape: [$K, 3, 3, $C]}, bias: {shape: [$K], dtype: $OUT}}
    attrs: {padding: 1, out_dtype: $OUT}
  - name: conv-matrix-units-pointwise
    sweep: {T: float16, C: [8, 32, 136], K: [16, 128], S: [1, 2]}
    inputs: {x: {shape: [2, 9, 15, $C]}, w: {shape: [$K, 1, 1, $C]}}
    attrs: {stride: $S}

  # Few outputs and long sums, which a kernel may split between workgroups.
  - name: conv-deep-sum
    sweep:
      - {T: [float32, float16, int8], R: 1, C: [1024, 4099], K: [1, 16]}
      - {T: [float32, float16], R: 3, C: [256, 520, 1031], K: [3, 64]}
    inputs: {x: {shape: [1, 3, 3, $C]}, w: {shape: [$K, $R, $R, $C]}, bias: {shape: [$K]}}
    attrs: {padding: same, activation: relu}
  - name: conv-sum-past-65535-channels
    sweep: {T: [float32, float16, int8], C: [70000, 70001]}
    inputs: {x: {shape: [1, 2, $C]}, w: {shape: [8, 1, $C]}, bias: {shape: [8]}}
  - name: conv-sum-past-65535-taps
    sweep: {T: float32, G: [1, 4]}
    inputs: {x: {shape: [1, 258, 259, 4]}, w: {shape: [4, 257, 258, 4 // $G]}}
    attrs: {groups: $G}
  - name: conv-positive-sum
    sweep: {T: [float32, float16], C: [128, 256]}
    inputs: {x: {shape: [1, 3, 3, $C], fill: uniform}, w: {shape: [8, 3, 3, $C], fill: uniform}}
