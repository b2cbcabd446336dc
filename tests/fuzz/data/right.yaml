# Right shaders, written the plain way. Fuzzing must find nothing.
defaults: {sweep: {T: [float32, float16]}, dtype: $T, shader: {defines: {TYPE: "${T}_t"}}}
cases:
  - name: binary
    op: $OP
    sweep:
      - {OP: add, Y: a + b}
      - {OP: mul, Y: a * b}
      - {OP: div, Y: a / b}
      - {OP: floor_div, Y: floor(a / b)}
      - {OP: mod, Y: "mod(a, b)"}
      - {OP: maximum, Y: "max(a, b)"}
      - {OP: squared_difference, Y: (a - b) * (a - b)}
      - {OP: prelu, Y: "a < 0.0 ? a * b : a"}
      - {T: int32, OP: floor_div, Y: "floored(a, b)"}
      - {T: int32, OP: mul, Y: a * b}
    inputs: &pair {a: {shape: [5, 7]}, b: {shape: [1, 7]}}
    shader: &elementwise
      file: elementwise.comp
      defines: {FORMULA: $Y}
      threads: [numel(y)]
      bind: {0: a, 1: b}
      push: ["dim(a, 0)", "dim(a, 1)", "dim(b, 0)", "dim(b, 1)"]

  - name: formula
    reference: references.py:$F
    sweep:
      - {F: gated_gelu, Y: "(1 + squashed(0.8 * a)) / 2 * a * squashed(b)"}
      - {F: elu, Y: "a < 0.0 ? exp(a) - TYPE(1) : a"}
    inputs: {a: {shape: [50]}, b: {shape: [50]}}
    outputs: {y: {shape: [50]}}
    shader: {<<: *elementwise, push: [1, numel(a), 1, numel(b)]}

  - name: rows
    reference: references.py:$F
    sweep:
      - {F: softmax, Y: "exp(x[i] - top) / powers"}
      - {F: layer_norm, Y: "(x[i] - mean) / sqrt(squares / columns + epsilon)"}
    params: {epsilon: 1.0e-5}
    fuzz: {epsilon: [1.0e-6, 0.1], "dim(x, 1)": [1, 512]}
    inputs: {x: {shape: [5, 7]}}
    outputs: {y: {shape: [5, 7]}}
    shader:
      file: rows.comp
      defines: {FORMULA: $Y}
      threads: ["dim(x, 0)"]
      push: {rows: "dim(x, 0)", columns: "dim(x, 1)"}

  - name: pool
    op: $OP
    sweep:
      - {OP: max_pool, START: "x[place * STRIDE_W]", STEP: "max(total, value)", FINISH: total}
      - {OP: avg_pool, START: 0, STEP: total + value, FINISH: total / KW}
    inputs: {x: {shape: [1, 50, 1]}}
    attrs: {window: 3, stride: 2}
    shader: {file: window.comp, defines: {START: $START, STEP: $STEP, FINISH: $FINISH}, threads: [OW]}

  - name: conv
    op: conv
    sweep:
      - {A: linear, FINISH: total}
      - {A: relu, FINISH: "total < 0 ? 0 : total"}
      - {A: sigmoid, FINISH: 1 / (1 + exp(-total))}
    inputs: {x: {shape: [1, 50, 1]}, w: {shape: [1, 3, 1]}}
    attrs: {activation: $A}
    shader:
      file: window.comp
      defines: {WEIGHTS: 1, START: 0, STEP: "total + value * w[tap]", FINISH: $FINISH}
      threads: [OW]

  - name: image
    reference: references.py:doubled
    sweep: {T: [float32]}
    inputs: {x: {shape: [4, 6, 4]}}
    outputs: {y: {shape: [4, 6, 4]}}
    shader: {file: image.comp, groups: 1}
