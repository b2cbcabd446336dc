# Every function, then casts, then programs. On the vector kernel each program and type is a pipeline, so most
# functions run on the naive one, which has the same steps. `--kernel all` runs each on both.
version: 1
defaults: {op: $OP, dtype: $T, tags: [elementwise]}
cases:
  - name: function
    kernel: $KERNEL
    sweep: &every
      - OP: [abs, neg, sign, floor, ceil, round, reciprocal, sqrt, rsqrt, exp, log, sin, cos, tan, asin, acos, atan,
             sinh, cosh, tanh, asinh, acosh, atanh, erf, clip, relu, relu6, sigmoid, gelu, gelu_tanh,
             silu, hardswish, leaky_relu, hardsigmoid, softplus, softsign, mish, elu, celu, selu]
        T: float32
        KERNEL: naive
      - {OP: [isnan, isinf], T: float32, KERNEL: vector}
      - {OP: [gelu, silu], T: float16, KERNEL: vector}
      - {OP: selu, T: bfloat16, KERNEL: vector}
      - {OP: logical_not, T: bool, KERNEL: vector}
      - {OP: bitwise_not, T: uint16, KERNEL: vector}
    inputs: {x: {shape: [15, 67]}}   # a tail after any vector width
  - name: function-special
    kernel: $KERNEL
    sweep: *every
    inputs: {x: {shape: [35], fill: special}}
  - name: function-far-out
    kernel: naive
    sweep: {OP: [sqrt, rsqrt, exp, log, sin, cos, tan, atan, sinh, cosh, asinh, acosh, atanh, erf, softplus, mish], T: float32}
    inputs: {x: {shape: [2001], fill: "magnitudes(1e-20, 1e30)"}}
  - name: function-parameters
    kernel: naive
    dtype: float32
    sweep:
      - {OP: clip, A: [{min: -0.5, max: 0.25}, {min: 1, max: -1}]}
      - {OP: leaky_relu, A: [{slope: 0.2}]}
      - {OP: hardsigmoid, A: [{slope: 0.2, offset: 0.25}]}
      - {OP: [elu, celu], A: [{alpha: 0.5}, {alpha: -2}]}
      - {OP: selu, A: [{alpha: 2, gamma: 3}]}
    inputs: {x: {shape: [67]}}
    attrs: $A

  - name: cast
    op: cast
    sweep: &casts
      - {T: float32, TO: [float16, int64]}
      - {T: int64, TO: float32}
      - {T: float16, TO: bool}
      - {T: int8, TO: uint32}
      - {T: uint32, TO: bfloat16}
      - {T: int32, TO: uint8}
    inputs: {x: {shape: [15, 67]}}
    attrs: {to: $TO}
  - name: cast-special
    op: cast
    sweep: *casts
    inputs: {x: {shape: [35], fill: special}}
    attrs: {to: $TO}

  - name: where
    op: where
    dtype: bfloat16
    sweep:   # rows of whole pieces, a column that is repeated, and lanes that cross rows
      - {A: [[3, 5, 16]], B: [[5, 1]], C: [[3, 1, 16]]}
      - {A: [[3, 1, 7]], B: [[]], C: [[3, 5, 7]]}
    inputs: {a: {shape: $A}, b: {shape: $B}, condition: {shape: $C}}

  - name: program-of-integers   # every step, on both sides of 32 bits
    op: elementwise
    sweep: {T: [int64, uint8], FILL: [uniform, special]}
    inputs: {a: {shape: [33, 1], fill: $FILL}, b: {shape: [35], fill: special}}
    attrs:
      program: [where, [less, a, b],
                [add, [mul, [div, a, b], [mod, a, b]], [bitwise_xor, [abs, a], [sign, b]]],
                [sub, [clip, [floor_div, a, b], 1, 100], [maximum, [fmod, a, b], [neg, b]]]]
  - name: program-of-every-type
    op: elementwise
    sweep: {T: [int16, uint64]}
    inputs: {a: {shape: [67]}, b: {shape: [67], dtype: bool}}
    attrs: {program: [logical_xor, b, [greater_equal, [minimum, a, [mul, a, 3]], [bitwise_and, a, 1000]]]}
  - name: program-of-floats   # six inputs of four types, and a step that is used twice
    op: elementwise
    dtype: float16
    inputs:
      a: {shape: [3, 5, 24]}
      b: {shape: [24], dtype: float32}
      c: {shape: [3, 1, 1], dtype: bfloat16}
      d: {shape: [5, 1], dtype: int32, fill: integers}
      e: {shape: [], fill: 2.5}
      f: {shape: [3, 5, 24], fill: "positive(1, 3)"}
    attrs:
      program: [cast, [where, [greater, a, c],
                       [mul, [add, a, b], [sigmoid, [add, a, b]]],
                       [sub, [div, [prelu, a, 0.1], [pow, f, e]], [mod, [cast, d, float32], e]]], float16]
