# The L2 norm of each row, in two steps. It is none of vkrun's ops, so Python gives the right answer.
cases:
  - name: example-row-norms
    sweep: {COLUMNS: [1, 100, 5000]}
    reference: reduction.py:row_norms
    inputs:
      x: {shape: [3, $COLUMNS]}
    scratch:
      partial: {shape: ["dim(x, 0)", "ceil_div(dim(x, 1), 64)"]}
    outputs:
      norms: {shape: ["dim(x, 0)"]}
    shader:
      - file: reduction.comp
        defines: {TERM(v): (v * v), FINISH(v): v}
        groups: ["dim(partial, 1)", "dim(x, 0)"]
        push: {columns: "dim(x, 1)", chunk: 64}
        bind: {0: x, 1: partial}
      - file: reduction.comp
        defines: {TERM(v): v, FINISH(v): sqrt(v)}
        groups: [1, "dim(x, 0)"]
        push: {columns: "dim(partial, 1)", chunk: "dim(partial, 1)"}
        bind: {0: partial, 1: norms}
