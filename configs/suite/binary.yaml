# Every binary operation on every type it takes, then broadcasting, which they all share.
version: 1
defaults: {op: $OP, dtype: $T, tags: [binary]}
cases:
  # 67 columns leave a tail after any vector width.
  - name: binary
    sweep: &every
      - OP: [add, sub, mul, div, floor_div, mod, pow, maximum, minimum, squared_difference,
             equal, not_equal, greater, greater_equal, less, less_equal]
        T: [float32, float16, bfloat16, int32]
      - {OP: [atan2, prelu, elu_grad], T: [float32, float16, bfloat16]}
      - {OP: [add, sub, mul], T: complex64}
      - {OP: [equal, not_equal, logical_and, logical_or, logical_xor], T: bool}
    inputs: {a: {shape: [15, 67]}, b: {shape: [15, 67]}}
  - name: binary-special-pairs   # each special value against each
    sweep: *every
    inputs: {a: {shape: [32, 1], fill: special}, b: {shape: [32], fill: special}}
  - name: binary-small-integers   # equal operands, zero divisors, whole powers of negative bases
    sweep: *every
    inputs: {a: {shape: [15, 67], fill: integers}, b: {shape: [15, 67], fill: integers}}
  - name: binary-uniform   # positive floats, and integers of any size
    sweep: {OP: [add, sub, mul, div, floor_div, mod, pow, squared_difference], T: [float32, int32]}
    inputs: {a: {shape: [15, 67], fill: uniform}, b: {shape: [15, 67], fill: uniform}}
  - name: binary-far-apart
    sweep: {OP: [div, floor_div, mod, pow, atan2], T: float32}
    inputs:
      a: {shape: [12, 1], data: [1e-30, -1e-10, 0.1, 0.99999994, 1.0000001, -7.5, 10, 1000, 16777215, -1e10, 1e20, 3e38]}
      b: {data: [1e-20, -0.001, 0.1, 0.5, 2.5, 3, -3, 7, 31, 127, 1e6, -1e15]}
  - name: binary-huge-powers   # a logarithm's error counts hundreds of times
    sweep: {OP: pow, T: float32}
    inputs:
      a: {shape: [6, 1], data: [0.7072, 0.7123, 0.7391, 1.3907, 1.4051, 1.4141]}
      b: {data: [-250.3, -231.77, -200, 180.1, 222.2, 249.99, 255]}
  - name: binary-exact-powers
    sweep: {OP: pow, T: float32}
    inputs:
      a: {shape: [7, 1], data: [3, -3, 0.75, 7, 27, 255, 4095]}
      b: {data: [1, 2, 3, 5, 8, 11, 15]}

  # One operation for each pair of input and output widths. Where one can, it tells a from b.
  - name: binary-lengths
    sweep:
      - OP: [sub, less]
        T: [float32, float16]
        N: &lengths [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 64, 65, 129, 256, 1023, 1025, 4097, 65537]
      - {OP: sub, T: complex64, N: *lengths}
      - {OP: logical_xor, T: bool, N: *lengths}
    inputs: {a: {shape: [$N]}, b: {shape: [$N]}}
  - name: binary-matrix-and-row
    sweep: &matrices
      - {OP: sub, T: [float32, float16], C: [2, 3, 4, 6, 8, 17, 32, 129]}
      - {OP: less, T: float32, C: [2, 3, 4, 8, 16, 17]}
      - {OP: logical_xor, T: bool, C: [2, 3, 4, 8, 16, 17]}
    inputs: {a: {shape: [37, $C]}, b: {shape: [$C]}}
  - name: binary-row-and-matrix
    sweep: *matrices
    inputs: {a: {shape: [$C]}, b: {shape: [37, $C]}}
  - name: binary-matrix-and-column
    sweep: *matrices
    inputs: {a: {shape: [37, $C]}, b: {shape: [37, 1]}}
  - name: binary-column-and-row
    sweep: *matrices
    inputs: {a: {shape: [37, 1]}, b: {shape: [$C]}}
  - name: binary-broadcast
    sweep:
      - OP: sub
        T: [float32, float16, int32]
        A: &left [[], [1], [8], [5, 1], [3, 1, 8], [3, 5, 8], [2, 1, 1, 1]]
        B: &right [[], [8], [5, 1], [3, 5, 8]]
      - {OP: less, T: float32, A: *left, B: *right}
      - {OP: mul, T: complex64, A: *left, B: [[], [5, 1]]}
      - {OP: logical_and, T: bool, A: *left, B: [[], [5, 1]]}
    inputs: {a: {shape: $A}, b: {shape: $B}}
  - name: binary-ranks   # axes that cannot be merged
    sweep:
      - {OP: &two [sub, greater], T: &floats [float32, float16], A: [[2, 1, 3, 1]], B: [[1, 5, 1, 4], [2, 5, 1, 7]]}
      - {OP: *two, T: *floats, A: [[2, 1, 3, 1, 5]], B: [[3, 1, 2, 1], [1, 3, 3, 2, 5]]}
      - {OP: *two, T: *floats, A: [[1, 2, 1, 3, 1, 8]], B: [[3, 1, 2, 1, 5, 8]]}
      - {OP: *two, T: *floats, A: [[2, 1, 3, 1, 2, 1, 3]], B: [[2, 1, 3, 1, 2, 1]]}
      - {OP: *two, T: *floats, A: [[2, 1, 3, 1, 2, 1, 3, 1]], B: [[1, 3, 1, 2, 1, 2, 1, 4], [2, 3, 3, 2, 2, 2, 3, 5]]}
    inputs: {a: {shape: $A}, b: {shape: $B}}
  - name: binary-many-workgroups
    sweep: {OP: sub, T: [float32, float16], B: [[3], [2, 1, 1, 3], [2, 131, 257, 1]]}
    inputs: {a: {shape: [2, 131, 257, 3]}, b: {shape: $B}}
  - name: binary-empty
    sweep: {OP: [add, equal], T: float32, A: [[0], [3, 0], [2, 1, 0]], B: [[], [0], [3, 1]]}
    inputs: {a: {shape: $A}, b: {shape: $B}}
    tags: [binary, empty]
  - name: binary-tiny-divisor   # the low half of such a divisor is a denormal
    sweep: {OP: div, T: float32}
    inputs: {a: {data: [-1, 3, 1.0e-10]}, b: {data: [4.814824573982164e-35]}}
  - name: binary-denormal-remainder
    sweep: {OP: [mod, floor_div], T: float32}
    inputs: {a: {data: [5.5806375e-26, 4.4465955e-35]}, b: {data: [-4.613817e-36, 1.426681e-38]}}
