# Unpooling and the pool gradients. Generated indices come from a real pool; a fill gives ones that do not.
version: 1
defaults: {tags: [pool, backward]}
cases:
  - name: max-grad-shared-index
    op: max_pool_grad
    inputs: {dy: {data: [[[1], [10], [100]]]}, indices: {data: [[[1], [1], [0]]]}}   # the last is outside its window
    attrs: {window: 2, stride: 1, input_shape: [1, 4, 1]}
    expect: {dx: {data: [[[0], [11], [0], [0]]]}}
  - name: unpool-shared-index
    op: max_unpool
    inputs: {x: {data: [[[1], [10], [100]]]}, indices: {data: [[[1], [1], [0]]]}}
    attrs: {window: 2, stride: 1, input_shape: [1, 4, 1]}
    expect: {y: {data: [[[0], [10], [0], [0]]]}}

  - name: max-grad-channels
    op: max_pool_grad
    sweep: &channels
      - {T: float32, C: [1, 2, 3, 4, 17]}
      - {T: [float16, bfloat16], C: [3, 8]}
    dtype: $T
    inputs: {dy: {shape: [2, 4, 5, $C]}, indices: {shape: [2, 4, 5, $C]}}
    attrs: &resnet {window: 3, stride: 2, padding: 1, input_shape: [2, 7, 10, $C]}
  - name: unpool-channels
    op: max_unpool
    sweep: *channels
    dtype: $T
    inputs: {x: {shape: [2, 4, 5, $C]}, indices: {shape: [2, 4, 5, $C]}}
    attrs: *resnet
  - name: average-grad-channels
    op: avg_pool_grad
    sweep: *channels
    dtype: $T
    inputs: {dy: {shape: [2, 4, 5, $C]}}
    attrs: *resnet

  - name: max-grad-windows
    op: max_pool_grad
    sweep: {R: [1, 2, 5], S: [1, 2, 3], D: [1, 2], INDEX: [tensorflow, window]}
    inputs: {dy: &same {shape: [2, 10 // $S + 1, 12 // $S + 1, 4]}, indices: *same}
    attrs: {window: [$R, 3], stride: $S, dilation: $D, padding: same, index: $INDEX, input_shape: [2, 11, 13, 4]}
  - name: average-grad-windows
    op: avg_pool_grad
    sweep: {R: [1, 2, 5], S: [1, 2, 3], D: [1, 2], COUNT: [false, true]}
    inputs: {dy: *same}
    attrs: {window: [$R, 3], stride: $S, dilation: $D, padding: same, count_padding: $COUNT, input_shape: [2, 11, 13, 4]}
  - name: average-grad-overhang
    op: avg_pool_grad
    sweep: {COUNT: [false, true]}
    inputs: {dy: {shape: [2, 4, 4, 4, 5]}}
    attrs: {window: 3, stride: 2, padding: [[2, 0], [0, 1], [1, 1]], rounding: ceil, count_padding: $COUNT,
            layout: ncdhw, input_shape: [2, 4, 6, 7, 8]}
  - name: average-grad-global
    op: avg_pool_grad
    sweep: {S: [1, 33]}
    inputs: {dy: {shape: [2, 1, 1, 4]}}
    attrs: {window: [33, 35], stride: $S, input_shape: [2, 33, 35, 4]}

  - name: max-grad-index
    op: max_pool_grad
    sweep: &styles
      - {INDEX: [tensorflow, pytorch, onnx, window], BATCH: false, L: ndhwc, Y: [[2, 3, 3, 4, 4]], X: [[2, 5, 6, 7, 4]]}
      - {INDEX: [tensorflow, pytorch, onnx, window], BATCH: false, L: ncdhw, Y: [[2, 4, 3, 3, 4]], X: [[2, 4, 5, 6, 7]]}
      - {INDEX: tensorflow, BATCH: true, L: ndhwc, Y: [[2, 3, 3, 4, 4]], X: [[2, 5, 6, 7, 4]]}
    inputs: {dy: {shape: $Y}, indices: {shape: $Y}}
    attrs: &styled {window: [2, 3, 4], stride: 2, dilation: 2, padding: same, layout: $L, index: $INDEX,
                    include_batch_in_index: $BATCH, input_shape: $X}
  - name: unpool-index
    op: max_unpool
    sweep: *styles
    inputs: {x: {shape: $Y}, indices: {shape: $Y}}
    attrs: *styled

  - name: max-grad-stray-indices
    op: max_pool_grad
    sweep: &stray {FILL: [special, integers], INDEX: [pytorch, window]}
    inputs: {dy: {shape: [8, 3, 4]}, indices: {shape: [8, 3, 4], fill: $FILL}}
    attrs: &rounded {window: 3, stride: 2, padding: 1, rounding: ceil, nan: skip, ties: last, index: $INDEX,
                     input_shape: [8, 4, 4]}
  - name: unpool-stray-indices
    op: max_unpool
    sweep: *stray
    inputs: {x: {shape: [8, 3, 4], fill: special}, indices: {shape: [8, 3, 4], fill: $FILL}}
    attrs: *rounded
  - name: max-grad-special   # a NaN goes to its index alone
    op: max_pool_grad
    sweep: {C: [4]}
    inputs: {dy: {shape: [2, 4, 5, $C], fill: special}, indices: {shape: [2, 4, 5, $C]}}
    attrs: *resnet
  - name: average-grad-special
    op: avg_pool_grad
    sweep: {C: [4]}
    inputs: {dy: {shape: [2, 4, 5, $C], fill: special}}
    attrs: *resnet
  - name: max-grad-empty
    op: max_pool_grad
    sweep: {X: [[0, 4, 4], [2, 0, 4], [2, 4, 0]]}
    inputs: {dy: {shape: $X}, indices: {shape: $X}}
    attrs: {window: 2, stride: 1, padding: same, input_shape: $X}
    tags: [pool, backward, empty]
