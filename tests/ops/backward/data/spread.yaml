cases:
  - name: transposed
    op: conv_transpose
    sweep: {FAULT: [0, 1]}
    shader:
      file: spread.comp
      defines: {FAULT: $FAULT}
      bind: {source: x, target: y}
      push: {inputs: W, outputs: OW, channels: C, filters: K}
      threads: [numel(y)]
    inputs: {x: {shape: [2, 5, 3]}, w: {shape: [3, 3, 4]}}
    attrs: {stride: 2, padding: 1}
  - name: input-grad
    op: conv_input_grad
    sweep: {FAULT: [0, 1]}
    shader:
      file: spread.comp
      defines: {FAULT: $FAULT}
      bind: {source: dy, target: dx}
      push: {inputs: OW, outputs: W, channels: K, filters: C}
      threads: [numel(dx)]
    inputs: {dy: {shape: [2, 5, 3]}, w: {shape: [3, 3, 4]}}
    attrs: {stride: 2, padding: 1, input_shape: [2, 10, 4]}
