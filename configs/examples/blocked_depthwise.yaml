# A layout of the shader's own. The case states plain tensors; Python functions convert them.
cases:
  - name: example-blocked-depthwise
    op: conv
    sweep: {C: [4, 6, 17]}
    shader:
      file: blocked_depthwise.comp
      threads: [OW, OH, "N * ceil_div(C, 4)"]
      push: {blocks: "ceil_div(C, 4)"}
      requires: [G == C, K == C]
    inputs:
      x: {shape: [2, 10, 9, $C], pack: blocked_depthwise.py:pack}
      w: {shape: [$C, 3, 3, 1], pack: blocked_depthwise.py:pack_weights}
    outputs:
      y: {pack: blocked_depthwise.py:pack, unpack: blocked_depthwise.py:unpack}
    attrs: {groups: $C, padding: 1, activation: relu}
