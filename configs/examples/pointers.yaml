# Buffer addresses. The pointers a and b are named after tensors, so they are filled in unasked.
cases:
  - name: example-pointers
    op: mul
    shader:
      file: pointers.comp
      threads: [numel(y)]
      push: {product: address(y), count: numel(y)}
    inputs: {a: {shape: [5, 41]}, b: {shape: [5, 41]}}
