# Work in place, with the operation given as a function-like macro.
defaults:
  shader:
    file: in_place.comp
    threads: [numel(y)]
    bind: {0: [a, y], 1: b}

cases:
  - name: example-add-bias
    op: add
    shader:
      defines: {"OPERATION(u, v)": (u + v)}
    inputs: {a: {shape: [7, 19]}, b: {shape: [19]}}

  - name: example-prelu
    op: prelu
    shader:
      defines: {"OPERATION(u, v)": "(u >= 0.0 ? u : u * v)"}
    inputs: {a: {shape: [3, 50]}, b: {shape: [3, 50]}}
