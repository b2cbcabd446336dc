# Depthwise and grouped convolutions. G groups each take C channels and give K.
version: 1
defaults: {op: conv, tags: [conv, groups], attrs: {groups: $G}}
cases:
  - name: depthwise-channels
    sweep: {T: [float32, float16, int8], G: [2, 3, 4, 8, 12, 17, 32, 33, 64, 65, 132]}
    dtype: $T
    inputs: {x: {shape: [2, 6, 9, $G]}, w: {shape: [$G, 3, 3, 1]}, bias: {shape: [$G]}}
    attrs: {padding: 1}
  - name: depthwise-pixels
    sweep: {G: 8, S: [1, 2], H: [1, 4, 9], W: [1, 3, 4, 5, 8, 17, 33]}
    inputs: {x: {shape: [2, $H, $W, $G]}, w: {shape: [$G, 3, 3, 1]}}
    attrs: {stride: $S, padding: same}
  - name: depthwise-windows
    sweep:
      - {T: [float32, float16], G: 16, KH: 5, KW: 5, S: [1, 2], D: 1}
      - {T: [float32, float16], G: 16, KH: 7, KW: 7, S: 1, D: 1}
      - {T: float32, G: 16, KH: 1, KW: [1, 7], S: 1, D: 1}
      - {T: float32, G: 16, KH: 13, KW: 13, S: 1, D: 1}
      - {T: float32, G: [5, 16], KH: 2, KW: 3, S: [[1, 2], [3, 1]], D: [1, [2, 1], [1, 3]]}
    dtype: $T
    inputs: {x: {shape: [2, 12, 15, $G]}, w: {shape: [$G, $KH, $KW, 1]}}
    attrs: {stride: $S, dilation: $D, padding: [[2, 1], [0, 3]]}
  - name: depthwise-halves
    sweep:
      - {T: [float16, bfloat16], KH: 3, KW: 3, S: 1, D: 1, OH: 8, OW: 9}
      - {T: float16, KH: 2, KW: 5, S: [[1, 2]], D: [[3, 1]], OH: 7, OW: 4}
      - {T: float16, KH: 3, KW: 2, S: [[2, 1]], D: [[1, 2]], OH: 4, OW: 9}
    dtype: $T
    inputs: {x: {shape: [2, 8, 9, 6]}, w: {shape: [6, $KH, $KW, 1]}, bias: {shape: [6]}, residual: {shape: [2, $OH, $OW, 6]}}
    attrs: {groups: 6, stride: $S, dilation: $D, padding: 1, activation: silu}
  - name: depthwise-multiplier
    sweep: {T: [float32, float16], G: [3, 8], K: [2, 3, 4, 8]}
    dtype: $T
    inputs: {x: {shape: [2, 6, 7, $G]}, w: {shape: [$G * $K, 3, 3, 1]}, bias: {shape: [$G * $K]}}
    attrs: {padding: 1}
  - name: depthwise-1d
    sweep: {G: [7, 32], R: [4, 31]}
    inputs: {x: {shape: [2, 70, $G]}, w: {shape: [$G, $R, 1]}}
    attrs: {padding: [[$R - 1, 0]]}
  - name: depthwise-3d
    sweep: {G: [3, 8], S: [1, [2, 1, 3]], D: [1, [2, 3, 1]]}
    inputs: {x: {shape: [2, 5, 8, 9, $G]}, w: {shape: [$G, 2, 3, 4, 1]}}
    attrs: {stride: $S, dilation: $D, padding: same}
  - name: depthwise-fused
    sweep: {T: [float32, float16], G: [6, 16]}
    dtype: $T
    inputs: {x: {shape: [2, 6, 7, $G]}, w: {shape: [$G, 3, 3, 1]}, bias: {shape: [$G]}, alpha: {shape: [$G]}}
    attrs: {padding: 1, activation: prelu, input_activation: sigmoid, weight_activation: leaky_relu, out_dtype: float32}

  - name: grouped
    sweep: {G: [2, 5], C: [2, 3, 4, 8, 17], K: [1, 4, 8, 17]}
    inputs: {x: {shape: [2, 6, 7, $G * $C]}, w: {shape: [$G * $K, 3, 3, $C]}, bias: {shape: [$G * $K]}}
    attrs: {padding: 1}
  - name: grouped-types
    sweep:
      - {T: [float16, int8], G: [3, 32], C: 4, K: 4}
      - {T: float16, G: [3, 32], C: 8, K: 8}
      - {T: int8, G: 3, C: 2, K: 2}
      - {T: [float32, float16], G: 2, C: [16, 40], K: [16, 72]}
    dtype: $T
    inputs: {x: {shape: [2, 6, 7, $G * $C]}, w: {shape: [$G * $K, 3, 3, $C]}, bias: {shape: [$G * $K]}}
    attrs: {padding: 1, stride: [1, 2]}
  - name: grouped-hwio
    sweep: {G: [3, 8], C: [1, 4], K: [1, 2, 8]}
    inputs: {x: {shape: [2, 6, 7, $G * $C]}, w: {shape: [3, 2, $C, $G * $K]}}
    attrs: {weight_layout: hwio, padding: same}
  - name: grouped-channels-first
    sweep: {T: [float32, float16], G: [3, 8], C: [1, 4], K: [1, 8]}
    dtype: $T
    inputs: {x: {shape: [2, $G * $C, 6, 7]}, w: {shape: [$G * $K, $C, 3, 3]}, bias: {shape: [$G * $K]}}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1}
