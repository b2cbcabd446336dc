# One small case of each family.
cases:
  - {name: conv, op: conv, inputs: {x: {shape: [1, 9, 9, 16]}, w: {shape: [16, 3, 3, 16]}}, attrs: {math: fast}, kernel: winograd}
  - {name: conv_transpose, op: conv_transpose, inputs: {x: {shape: [2, 9, 8]}, w: {shape: [8, 3, 4]}}, attrs: {stride: 2}}
  - {name: conv_input_grad, op: conv_input_grad, inputs: {dy: {shape: [1, 7, 4]}, w: {shape: [4, 3, 8]}}, attrs: {input_shape: [1, 9, 8]}, kernel: naive}
  - {name: conv_weight_grad, op: conv_weight_grad, inputs: {x: {shape: [1, 9, 8]}, dy: {shape: [1, 7, 4]}}, attrs: {window: 3}, kernel: naive}
  - {name: max_pool_with_argmax, op: max_pool_with_argmax, dtype: int8, inputs: {x: {shape: [1, 6, 7, 3]}}, attrs: {window: 2}}
  - {name: avg_pool_grad, op: avg_pool_grad, dtype: bfloat16, inputs: {dy: {shape: [1, 4, 3]}}, attrs: {window: 2, input_shape: [1, 8, 3]}}
  - {name: div, op: div, inputs: {a: {shape: [35], fill: special}, b: {shape: [35, 1], fill: special}}}
  - {name: isnan, op: isnan, inputs: {x: {shape: [35], fill: special}}}
  - {name: transpose, op: transpose, dtype: complex64, inputs: {x: {shape: [5, 7]}}}
  - {name: softmax, op: softmax, dtype: float16, inputs: {x: {shape: [3, 70]}}}
  - {name: matmul, op: matmul, dtype: float16, inputs: {a: {shape: [9, 16]}, b: {shape: [16, 8]}}, kernel: matrix}
  - {name: attention, op: attention, inputs: {q: {shape: [1, 2, 5, 8]}, k: {shape: [1, 2, 9, 8]}, v: {shape: [1, 2, 9, 8]}}}
  - {name: expansion, op: expand_depthwise, inputs: {x: {shape: [2, 4, 5, 8]}, w1: {shape: [6, 8]}, w2: {shape: [6, 3, 3]}}}
  - {name: excite, op: excite, inputs: {x: {shape: [2, 5, 8]}, pooled: {shape: [2, 8]}, w1: {shape: [3, 8]}, w2: {shape: [3, 8]}}}
