# Reductions, softmaxes and norms. Each op, type and width of piece is a pipeline.
version: 1
defaults: {op: $OP, dtype: float32, tags: [reduction]}
cases:
  - name: total-rows
    sweep: {OP: [sum, mean, prod, max, min], X: [[5, 3, 12], [3, 500]]}
    inputs: {x: {shape: $X}}
    attrs: {axes: -1, keepdims: true}
  - name: declared-sums
    sweep: {OP: [sum, mean, softmax, log_softmax, layer_norm, rms_norm, instance_norm]}
    inputs: {x: {shape: [2, 4, 8]}}
    attrs: {acc_dtype: float32}
  - name: total-special
    sweep: {OP: [sum, max, min]}
    inputs: {x: {shape: [40, 4], fill: special}}
    attrs: {axes: 1}
  - name: total-axes
    op: mean
    sweep:
      - {X: [[2, 37, 20]], AXES: [[1]]}
      - {X: [[5, 3, 8]], AXES: [[0, 2]]}          # a set is several columns
      - {X: [[3, 4, 2, 5]], AXES: [[0, 2]]}       # for the naive kernel alone
      - {X: [[3, 4, 8]], AXES: [[]]}
    inputs: {x: {shape: $X}}
    attrs: {axes: $AXES}
  - name: total-in-parts
    op: sum
    inputs: {x: {shape: [16, 20004]}}
    attrs: {axes: 1}
  - name: total-of-nothing
    sweep: {OP: [prod, max]}
    inputs: {x: {shape: [3, 0]}}
    attrs: {axes: 1}

  - name: search   # small integers have ties
    sweep: {OP: [argmax, argmin], X: [[7, 44], [2, 9000]], LAST: [false, true]}
    inputs: {x: {shape: $X}}
    attrs: {axis: 1, last: $LAST, keepdims: $LAST, out_dtype: int64}
  - name: search-special
    op: argmax
    sweep: {AXIS: [0, 1]}
    inputs: {x: {shape: [12, 4], fill: special}}
    attrs: {axis: $AXIS}

  - name: softmax
    sweep:
      - {OP: [softmax, log_softmax], X: [[6, 100], [2, 9000]], T: float32}
      - {OP: softmax, X: [[6, 197], [2, 21, 16]], T: float16}
    dtype: $T
    inputs: {x: {shape: $X}}
    attrs: {axis: 1}
  - name: softmax-far-from-zero
    op: softmax
    inputs: {x: {shape: [6, 100], fill: "positive(500, 520)"}}
  - name: softmax-masked
    sweep: {OP: [softmax, log_softmax]}
    inputs: {x: {data: [[1, -.inf, 2, -.inf], [-.inf, -.inf, -.inf, -.inf], [1, .nan, 2, 3], [1, .inf, 2, 3]]}}

  - name: layer-norm
    op: layer_norm
    dtype: $T
    sweep:
      - {T: float32, P: float32, C: [12, 9000]}
      - {T: [float16, bfloat16], P: float32, C: 96}
      - {T: float16, P: float16, C: 768}
    inputs: {x: {shape: [5, $C]}, scale: {shape: [$C], dtype: $P}, bias: {shape: [$C], dtype: $P}}
  - name: layer-norm-large-mean
    op: layer_norm
    sweep: {C: [64, 9000]}
    inputs: {x: {shape: [3, $C], fill: "positive(1000, 1002)"}}
  - name: layers
    sweep: {OP: [layer_norm, rms_norm]}
    inputs: {x: {shape: [2, 5, 4, 8]}, scale: {shape: [5, 4]}}
    attrs: {axes: [1, 2], epsilon: 0.25}
  - name: group-norm
    op: group_norm
    sweep: {LAYOUT: [nhwc, nchw]}
    inputs: {x: {shape: [2, 12, 5, 12]}, scale: {shape: [12]}, bias: {shape: [12]}}
    attrs: {groups: 4, acc_dtype: float32, layout: $LAYOUT, epsilon: 0.001}
  - name: instance-norm
    op: instance_norm
    sweep: {LAYOUT: [nwc, ncw]}
    inputs: {x: {shape: [2, 8, 8]}, scale: {shape: [8]}, bias: {shape: [8]}}
    attrs: {layout: $LAYOUT, epsilon: 0.001}
  - name: instance-norm-in-parts
    op: instance_norm
    inputs: {x: {shape: [2, 23, 29, 36]}}
