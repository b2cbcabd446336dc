# The three pools: channels across vector widths, windows whose axes all differ, and every rule for indices.
version: 1
defaults: {op: $OP, tags: [pool]}
cases:
  - name: pool-channels
    sweep:
      - OP: [max_pool, max_pool_with_argmax]
        T: &types [float32, float16, int32, int8, uint8, bool]
        C: &channels [1, 2, 3, 4, 6, 8, 16, 17, 32, 33, 64, 129]
      - {OP: avg_pool, T: [float32, float16], C: *channels}
      - {OP: [max_pool, max_pool_with_argmax, avg_pool], T: bfloat16, C: [3, 8]}
    dtype: $T
    inputs: {x: {shape: [2, 7, 9, $C]}}
    attrs: {window: 3, stride: 2, padding: 1}
  - name: pool-pixels
    sweep: {OP: &pools [max_pool, max_pool_with_argmax, avg_pool], W: [1, 2, 3, 4, 5, 8, 17, 33, 65, 129, 257]}
    inputs: {x: {shape: [2, 5, $W, 4]}}
    attrs: {window: 3, stride: 1, padding: 1}
  - name: pool-1d
    sweep: {OP: *pools, S: [1, 3], D: [1, 2], P: [valid, same, same_lower, [[2, 1]]]}
    inputs: {x: {shape: [2, 20, 4]}}
    attrs: {window: 4, stride: $S, dilation: $D, padding: $P}
  - name: pool-2d
    sweep: {OP: *pools, C: [3, 8], S: [[1, 3], [2, 1]], D: [1, [2, 3]], P: [0, same, [[2, 0], [1, 1]]]}
    inputs: {x: {shape: [2, 10, 13, $C]}}
    attrs: {window: [3, 2], stride: $S, dilation: $D, padding: $P}
  - name: pool-3d
    sweep: {OP: *pools, C: [3, 4], S: [[2, 1, 3], [1, 3, 2]], D: [1, [2, 3, 1]]}
    inputs: {x: {shape: [2, 6, 9, 11, $C]}}
    attrs: {window: [2, 3, 4], stride: $S, dilation: $D, padding: [[1, 0], [0, 2], [3, 1]]}
  - name: pool-windows
    sweep: {OP: *pools, R: [1, 2, 5, [1, 7], [9, 1], [13, 14]]}
    inputs: {x: {shape: [2, 13, 14, 8]}}
    attrs: {window: $R}
  - name: pool-overlapping
    sweep: {OP: *pools, T: [float32, float16], R: [5, 9]}
    dtype: $T
    inputs: {x: {shape: [2, 11, 14, 8]}}
    attrs: {window: $R, stride: 1, padding: same}
  - name: pool-channels-first
    sweep:
      - {OP: *pools, T: [float32, float16], L: ncw, X: [[2, 3, 17]]}
      - {OP: *pools, T: [float32, float16], L: nchw, X: [[2, 3, 7, 9], [1, 8, 8, 16]]}
      - {OP: *pools, T: float32, L: ncdhw, X: [[2, 3, 5, 6, 7]]}
      - {OP: [max_pool, max_pool_with_argmax], T: [int32, int8, uint8, bool], L: nchw, X: [[2, 3, 7, 9]]}
    dtype: $T
    inputs: {x: {shape: $X}}
    attrs: {layout: $L, window: 3, stride: 2, padding: 1}
  - name: pool-rounding
    sweep: {OP: [max_pool, max_pool_with_argmax], ROUND: [floor, ceil, round], H: [8, 9, 10], P: [0, 1]}
    inputs: {x: {shape: [1, $H, 11, 4]}}
    attrs: {window: 3, stride: [3, 4], padding: $P, rounding: $ROUND}
  - name: pool-average-divisor
    op: avg_pool
    sweep: {COUNT: [false, true], ROUND: [floor, ceil, round], C: [3, 4], D: [1, 2], P: [same, [[1, 0], [2, 1]]]}
    inputs: {x: {shape: [1, 9, 11, $C]}}
    attrs: {window: [3, 4], stride: [2, 3], dilation: $D, padding: $P, rounding: $ROUND, count_padding: $COUNT}
  - name: pool-average-divisor-3d
    op: avg_pool
    sweep: {T: [float32, float16], COUNT: [false, true]}
    dtype: $T
    inputs: {x: {shape: [1, 6, 7, 8, 8]}}
    attrs: {window: 3, stride: 2, padding: [[2, 0], [0, 1], [1, 1]], rounding: ceil, count_padding: $COUNT, acc_dtype: float32}

  - name: pool-index
    op: max_pool_with_argmax
    sweep:
      - {INDEX: &styles [tensorflow, pytorch, onnx, window], L: nwc, X: [[3, 11, 4]], R: 3}
      - {INDEX: *styles, L: [nhwc, nchw], X: [[3, 6, 7, 8], [2, 8, 7, 5]], R: [[3, 2]]}
      - {INDEX: *styles, L: [ndhwc, ncdhw], X: [[2, 5, 6, 7, 4]], R: [[2, 3, 4]]}
    inputs: {x: {shape: $X}}
    attrs: {layout: $L, window: $R, stride: 2, dilation: 2, padding: same, index: $INDEX}
  - name: pool-index-with-batch
    op: max_pool_with_argmax
    sweep: {T: [float32, float16, uint8], L: [nhwc, nchw], C: [3, 16]}
    dtype: $T
    inputs: {x: {shape: [3, 6, 7, $C]}}
    attrs: {layout: $L, window: 2, include_batch_in_index: true}
  - name: pool-ties
    op: max_pool_with_argmax
    sweep: {T: *types, TIES: [first, last], C: [3, 16]}
    dtype: $T
    inputs: {x: {shape: [2, 7, 9, $C], fill: integers}}
    attrs: {window: 3, stride: 2, padding: 1, ties: $TIES}
  - name: pool-two-zeros
    op: max_pool_with_argmax
    sweep: {T: [float32, float16], TIES: [first, last]}
    dtype: $T
    inputs: {x: {data: [[[0.0, -0.0, -1, -0.0], [-0.0, 0.0, -0.0, -0.0], [-1, -1, 0.0, -1]]]}}
    attrs: {window: 3, ties: $TIES}
  - name: pool-nan
    op: max_pool
    sweep: {T: [float32, float16], NAN: [propagate, skip], FILL: [special, .nan], C: [3, 8]}
    dtype: $T
    inputs: {x: {shape: [2, 9, 9, $C], fill: $FILL}}
    attrs: {window: 3, stride: 2, padding: 1, nan: $NAN}
  - name: pool-nan-index
    op: max_pool_with_argmax
    sweep: {T: [float32, float16], NAN: [propagate, skip], TIES: [first, last], FILL: [special, .nan, -.inf], C: [3, 8]}
    dtype: $T
    inputs: {x: {shape: [2, 9, 9, $C], fill: $FILL}}
    attrs: {window: 3, stride: 2, padding: 1, nan: $NAN, ties: $TIES}
  - name: pool-extremes
    sweep:
      - {OP: &max [max_pool, max_pool_with_argmax], T: int32, FILL: [special, -2147483648], C: [3, 16]}
      - {OP: *max, T: int8, FILL: [special, -128], C: [3, 16]}
      - {OP: *max, T: uint8, FILL: special, C: [3, 16]}
      - {OP: max_pool_with_argmax, T: uint8, FILL: 0, C: [3, 16]}
      - {OP: avg_pool, T: [float32, float16], FILL: [special, 60000], C: [3, 16]}
    dtype: $T
    inputs: {x: {shape: [2, 7, 9, $C], fill: $FILL}}
    attrs: {window: 3, stride: 2, padding: 1}

  # Few outputs and many taps. Mesa 22.3 ends the loops of an invocation after 65,535 passes.
  - name: pool-global
    sweep: {OP: *pools, T: [float32, float16], C: [3, 64]}
    dtype: $T
    inputs: {x: {shape: [2, 33, 35, $C]}}
    attrs: {window: [33, 35]}
  - name: pool-global-channels-first
    sweep: {OP: *pools, X: [[2, 5, 7, 7], [2, 3, 32, 36]]}
    inputs: {x: {shape: $X}}
    attrs: {window: ["dim(x, 2)", "dim(x, 3)"], layout: nchw}
  - name: pool-global-ties
    op: max_pool_with_argmax
    sweep: {FILL: [integers, special], TIES: [first, last], NAN: [propagate, skip], C: [2, 132]}
    inputs: {x: {shape: [1, 40, 30, $C], fill: $FILL}}
    attrs: {window: [40, 30], ties: $TIES, nan: $NAN}
  - name: pool-past-65535-taps
    sweep:
      - {OP: *pools, X: [[1, 70600, 1], [2, 70070, 4]], R: 70001}
      - {OP: *pools, X: [[1, 313, 314, 3]], R: 300}
      - {OP: *pools, X: [[1, 45, 46, 47, 4]], R: [[41, 42, 42]]}
    inputs: {x: {shape: $X}}
    attrs: {window: $R, stride: 1}
  - name: pool-past-65535-taps-last-wins
    op: max_pool_with_argmax
    sweep:
      - {T: int32, FILL: arange, TIES: first, INDEX: *styles}
      - {T: [float16, uint8, bool], FILL: 1, TIES: [first, last], INDEX: tensorflow}
    dtype: $T
    inputs: {x: {shape: [2, 270, 270, 2], fill: $FILL}}
    attrs: {window: 270, ties: $TIES, index: $INDEX}

  - name: pool-one-long-channel
    op: max_pool_with_argmax
    inputs: {x: {shape: [2, 4200, 1]}}
    attrs: {window: 2, stride: 1, index: window}

  - name: pool-empty
    sweep: {OP: *pools, X: [[0, 4, 4, 4], [2, 0, 4, 4], [2, 4, 4, 0]]}
    inputs: {x: {shape: $X}}
    attrs: {window: 2, padding: same}
    tags: [pool, empty]
