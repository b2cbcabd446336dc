# Each passes as it stands, or on most data. Fuzzing must find its fault.
defaults: {shader: {defines: {TYPE: float}}}
cases:
  - name: index-of-16-bits
    op: add
    inputs: &pair {a: {shape: [5, 7]}, b: {shape: [1, 7]}}
    shader: &elementwise
      file: elementwise.comp
      defines: {FORMULA: a + b, INDEX: gl_GlobalInvocationID.x & 0xffff}
      threads: [numel(y)]
      bind: {0: a, 1: b}
      push: ["dim(a, 0)", "dim(a, 1)", "dim(b, 0)", "dim(b, 1)"]
  - name: always-broadcast
    op: add
    inputs: *pair
    shader: {<<: *elementwise, defines: {FORMULA: a + b, B_ROW: 0}}
  - name: sloppy-comparison
    op: maximum
    inputs: *pair
    shader: {<<: *elementwise, defines: {FORMULA: "a >= b || abs(a / b - 1) < 1e-6 ? a : b"}}
  - name: truncating-division
    op: floor_div
    dtype: int32
    inputs: *pair
    shader: {<<: *elementwise, defines: {FORMULA: "truncated(a, b)", TYPE: int}}
  - name: overflowing-sigmoid
    op: conv
    inputs: {x: {shape: [1, 50, 1]}, w: {shape: [1, 3, 1]}}
    attrs: {activation: sigmoid}
    shader:
      file: window.comp
      defines: {WEIGHTS: 1, START: 0, STEP: "total + value * w[tap]", FINISH: exp(total) / (1 + exp(total))}
      threads: [OW]
  - name: start-that-is-not-low-enough
    op: max_pool
    inputs: {x: {shape: [1, 50, 1]}}
    attrs: {window: 3, stride: 2}
    shader: {file: window.comp, defines: {START: -1e30, STEP: "max(total, value)", FINISH: total}, threads: [OW]}
