# Broadcast binary operations. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
cases:
  - name: residual
    op: add
    sweep: {T: [float32, float16]}
    inputs: {a: {shape: [64, 56, 56, 256]}, b: {shape: [64, 56, 56, 256]}}
  - name: bias
    op: add
    sweep: {T: [float32, float16]}
    inputs: {a: {shape: [64, 56, 56, 256]}, b: {shape: [256]}}
  - name: squeeze-excite
    op: mul
    sweep: {T: [float32, float16]}
    inputs: {a: {shape: [64, 56, 56, 256]}, b: {shape: [64, 1, 1, 256]}}
  - name: row-scale
    op: div
    sweep: {T: [float32, float16]}
    inputs: {a: {shape: [65536, 1001]}, b: {shape: [65536, 1]}}
  - name: rgb-mean
    op: sub
    sweep: {T: [float32, float16]}
    inputs: {a: {shape: [64, 512, 512, 3]}, b: {shape: [3]}}
  - name: outer
    op: maximum
    sweep: {T: [float32, float16]}
    inputs: {a: {shape: [8192, 1]}, b: {shape: [1, 8192]}}
  - name: compare
    op: greater
    sweep: {T: [float32, float16]}
    inputs: {a: {shape: [64, 56, 56, 256]}, b: {shape: [64, 56, 56, 256]}}
