cases:
  - name: one-step
    op: add
    inputs: {a: {shape: [9]}, b: {shape: [9]}}
    shader:
      file: combine.comp
      defines: {"COMBINE(u, v)": (u + v)}
      constants: {0: 8}
      threads: [numel(y)]
      push: {p.count: numel(y)}
      push_default: 0
      bind: {0: a, "0.1": b, Y: y}
      requires: [numel(a) == numel(b)]
      target_env: vulkan1.1
      tune: {0: [8, 16]}
  - name: two-steps
    reference: hooks.py:doubled_product
    inputs:
      a: {shape: [6], pack: hooks.py:backwards}
      b: {shape: [6], pack: hooks.py:backwards}
    scratch: {product: {shape: [numel(a)]}}
    outputs: {doubled: {shape: [numel(a)], unpack: hooks.py:backwards}}
    shader:
      - {file: combine.comp, defines: {"COMBINE(u, v)": (u * v)}, constants: {0: 8}, groups: [1], push: [6, 0], bind: {2: product}}
      - {file: combine.comp, defines: {"COMBINE(u, v)": (u + v)}, constants: {0: 8}, groups: [1], push: [6, 0], bind: {0: product, 1: product, 2: doubled}}
  - name: wrong
    op: add
    inputs: {a: {shape: [2, 4]}, b: {shape: [2, 4]}}
    shader: {file: combine.comp, defines: {"COMBINE(u, v)": (u - v)}, constants: {0: 8}, threads: [numel(y)], push: [numel(y), 0]}
