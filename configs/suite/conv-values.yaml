# Activations, accumulators, fast math and special values.
version: 1
defaults: {op: conv, tags: [conv]}
cases:
  - name: conv-activation
    sweep:
      T: [float32, float16]
      A: &activations
        [linear, relu, relu6, elu, sigmoid, tanh, gelu, silu, hardswish, hardsigmoid, {name: hardsigmoid, slope: 0.2, offset: 0.25}, {name: leaky_relu, slope: 0.25},
         {name: clip, min: -1.5, max: 2}, {name: scale, factor: -0.5}]
    dtype: $T
    inputs: {x: {shape: [1, 6, 7, 8]}, w: {shape: [16, 3, 3, 8]}, bias: {shape: [16]}}
    attrs: {padding: 1, activation: $A}
  # One product an output, so the bound is the activation's own: its curve, then its far ends and NaN.
  - name: conv-activation-alone
    sweep: {A: *activations, X: [normal, special]}
    inputs: {x: {shape: [1, 8, 8, 1], fill: $X}, w: {shape: [4, 1, 1, 1], data: [1, -0.25, 4, 32]}}
    attrs: {activation: $A}
  - name: conv-activation-alone-float16   # these have formulas of their own
    sweep: {A: [sigmoid, gelu, silu], X: [normal, special]}
    dtype: float16
    inputs: {x: {shape: [1, 16, 16, 1], fill: $X}, w: {shape: [4, 1, 1, 1], data: [1, -0.25, 4, 32]}}
    attrs: {activation: $A}
  # Padding adds zero even where the activation of zero is not zero.
  - name: conv-input-activation
    sweep:
      - {T: float32, C: 5, A: *activations}
      - {T: float16, C: 8, A: [relu, sigmoid, {name: clip, min: 0.5}]}
    dtype: $T
    inputs: {x: {shape: [1, 6, 7, $C]}, w: {shape: [16, 3, 3, $C]}}
    attrs: {padding: 1, input_activation: $A}
  - name: conv-weight-activation
    sweep:
      - {T: float32, C: 5, A: *activations}
      - {T: float16, C: 8, A: [relu, sigmoid, {name: clip, min: 0.5}]}
    dtype: $T
    inputs: {x: {shape: [1, 6, 7, $C]}, w: {shape: [16, 3, 3, $C]}}
    attrs: {padding: 1, weight_activation: $A}
  - name: conv-three-activations
    inputs: {x: {shape: [1, 6, 7, 8]}, w: {shape: [16, 3, 3, 8]}, bias: {shape: [16]}}
    attrs:
      padding: 1
      input_activation: {name: clip, min: -1, max: 2}
      weight_activation: {name: scale, factor: 0.5}
      activation: {name: leaky_relu, slope: 0.125}
  - name: conv-prelu
    sweep:
      - {T: [float32, float16], K: 24, ALPHA: [[], [1], [24]], L: [nhwc, nchw]}
      - {T: float32, K: 67, ALPHA: [[67]], L: nhwc}
    dtype: $T
    inputs: {x: {shape: [2, 8, 5, 8]}, w: {shape: [$K, 3, 3, 8]}, bias: {shape: [$K]}, alpha: {shape: $ALPHA}}
    attrs: {layout: $L, padding: 1, activation: prelu}
  # The residual has y's shape, whichever way a kernel writes y: by filters or pixels, in pieces or one by one.
  - name: conv-residual
    sweep:
      - {T: [float32, float16], K: 16, G: [1, 16], L: [nhwc, nchw], M: strict}
      - {T: [float32, float16], K: 19, G: 1, L: nhwc, M: strict}
      - {T: float32, K: 16, G: 1, L: nhwc, M: [fast, half]}
    dtype: $T
    inputs:
      x: {shape: [2, 16, 3, 16]}
      w: {shape: [$K, 3, 3, 16 // $G]}
      bias: {shape: [$K]}
      residual: {shape: [2, 16, 3, $K]}
    attrs: {layout: $L, padding: 1, groups: $G, activation: relu, math: $M}
  - name: conv-residual-odd-planes
    sweep: {T: [float32, float16], R: [1, 3]}
    dtype: $T
    inputs: {x: {shape: [2, 72, 5, 7]}, w: {shape: [21, $R, $R, 72]}, residual: {shape: [2, 21, 5, 7]}}
    attrs: {layout: nchw, padding: same, activation: silu}
  - name: conv-residual-types
    sweep:
      - {T: [float16, bfloat16], OUT: float32, FILL: normal}
      - {T: bfloat16, OUT: bfloat16, FILL: normal}
      - {T: int8, OUT: int32, FILL: uniform}
      - {T: float32, OUT: float32, FILL: special}
    dtype: $T
    inputs: {x: {shape: [1, 6, 7, 8]}, w: {shape: [16, 1, 1, 8]}, residual: {shape: [1, 6, 7, 16], dtype: $OUT, fill: $FILL}}
    attrs: {out_dtype: $OUT}
  - name: conv-residual-by-hand
    inputs:
      x: {shape: [1, 2, 1], data: [1, 2]}
      w: {shape: [2, 1, 1], data: [3, -3]}
      bias: {data: [1, 2]}
      residual: {shape: [1, 2, 2], data: [-5, 4, 10, 1]}
    attrs: {activation: relu}
    expect: {y: {data: [0, 3, 17, 0]}}
  - name: conv-int8-activation
    sweep:
      - {X: linear, W: linear, Y: [relu, relu6]}
      - {X: relu, W: relu6, Y: linear}
      - {X: relu6, W: relu, Y: linear}
    dtype: int8
    inputs: {x: {shape: [1, 6, 7, 8]}, w: {shape: [16, 3, 3, 8]}, bias: {shape: [16]}}
    attrs: {padding: 1, input_activation: $X, weight_activation: $W, activation: $Y}
  - name: conv-int8-extremes
    sweep: {FILL: [special, uniform, -128], C: [7, 2048]}   # -128 squared, so many times, is past 2^24
    dtype: int8
    inputs:
      x: {shape: [1, 4, 4, $C], fill: $FILL}
      w: {shape: [4, 3, 3, $C], fill: $FILL}
      bias: {data: [1, -1, 16777217, -1000000007]}
    attrs: {padding: 1}

  - name: conv-float64-sum
    sweep: {T: [float32, float16], C: [3, 256]}
    dtype: $T
    inputs: {x: {shape: [1, 5, 6, $C]}, w: {shape: [5, 3, 3, $C]}, bias: {shape: [5]}}
    attrs: {padding: 1, acc_dtype: float64}
  - name: conv-float16-mixed
    sweep: {C: [3, 16], OUT: [float16, float32], BIAS: [float16, float32]}
    dtype: float16
    inputs: {x: {shape: [1, 6, 7, $C]}, w: {shape: [16, 3, 3, $C]}, bias: {shape: [16], dtype: $BIAS}}
    attrs: {padding: 1, out_dtype: $OUT}
  - name: conv-float16-sum-leaves-its-range
    dtype: float16
    inputs:
      x: {shape: [1, 1, 1, 8], data: [256, 256, 256, 256, 256, 256, 256, 256]}
      w: {shape: [1, 1, 1, 8], data: [256, 256, 256, 256, -256, -256, -256, -255]}
    expect: {y: {data: [256]}}
  # A NaN or an infinity reaches the outputs whose window holds it, and no others.
  - name: conv-special
    sweep: {T: [float32, float16], X: [.nan, .inf], G: [1, 2], A: [linear, relu]}
    dtype: $T
    inputs:
      x: {shape: [1, 6, 2], data: [1, 2, 3, 4, $X, 5, 6, 7, 8, 9, -1, -2]}
      w: {shape: [2, 3, 2 // $G], fill: integers}
    attrs: {padding: 1, groups: $G, activation: $A}

  - name: conv-fast-channels
    sweep: {C: [16, 17, 32, 72], K: [16, 33, 64, 136]}
    inputs: {x: {shape: [2, 9, 11, $C]}, w: {shape: [$K, 3, 3, $C]}, bias: {shape: [$K]}}
    attrs: {padding: 1, math: fast}
    tags: &fast [conv, fast]
  - name: conv-fast-pixels
    sweep: {H: [3, 4, 8, 13], W: [3, 5, 6, 18], P: [0, 1]}
    inputs: {x: {shape: [3, $H, $W, 16]}, w: {shape: [16, 3, 3, 16]}}
    attrs: {padding: $P, math: fast}
    tags: *fast
  - name: conv-fast-attributes
    sweep:
      - {P: [2, [[0, 1], [2, 0]]], L: nhwc, A: linear, X: linear}
      - {P: 1, L: [nhwc, nchw], A: [relu, silu], X: linear}
      - {P: 1, L: nhwc, A: linear, X: sigmoid}
    inputs: {x: {shape: [2, 32, 10, 32]}, w: {shape: [32, 3, 3, 32]}, bias: {shape: [32]}}
    attrs: {padding: $P, layout: $L, activation: $A, input_activation: $X, math: fast}
    tags: *fast
  - name: conv-fast-other-windows
    sweep:
      - {T: [float32, float16], R: 3, S: [1, 2], G: 1}
      - {T: float32, R: [1, 5], S: 1, G: 1}
      - {T: float32, R: 3, S: 1, G: [2, 32]}
    dtype: $T
    inputs: {x: {shape: [2, 9, 11, 32]}, w: {shape: [32, $R, $R, 32 // $G]}}
    attrs: {stride: $S, padding: same, groups: $G, math: fast}
    tags: *fast
  - name: conv-fast-deep
    inputs: {x: {shape: [1, 7, 7, 512]}, w: {shape: [32, 3, 3, 512]}}
    attrs: {padding: 1, math: fast}
    tags: *fast
