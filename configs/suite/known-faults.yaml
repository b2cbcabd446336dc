# Kinds of fault that GPU kernel libraries have shipped, each as a small input with its right values.
version: 1
defaults: {tags: [known-faults]}
cases:
  - name: all-negative-window
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 2, 2, 1], data: [-4, -1, -3, -2]}}
    attrs: {window: 2}
    expect: {y: {shape: [1, 1, 1, 1], data: [-1.0]}, indices: {shape: [1, 1, 1, 1], data: [1]}}
  - name: all-minus-infinity
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 2, 2, 1], data: [-.inf, -.inf, -.inf, -.inf]}}
    attrs: {window: 2}
    expect: {y: {shape: [1, 1, 1, 1], data: [-.inf]}, indices: {shape: [1, 1, 1, 1], data: [0]}}
  - name: below-any-sentinel
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 2, 1], data: [-3.0e+38, -2.0e+38]}}
    attrs: {window: 2}
    expect: {y: {shape: [1, 1, 1], data: [-1.9999999360571385e+38]}, indices: {shape: [1, 1, 1], data: [1]}}
  - name: tie-first
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 2, 2, 1], data: [5, 5, 5, 5]}}
    attrs: {window: 2}
    expect: {y: {shape: [1, 1, 1, 1], data: [5.0]}, indices: {shape: [1, 1, 1, 1], data: [0]}}
  - name: tie-last
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 2, 2, 1], data: [5, 5, 5, 5]}}
    attrs: {window: 2, ties: last}
    expect: {y: {shape: [1, 1, 1, 1], data: [5.0]}, indices: {shape: [1, 1, 1, 1], data: [3]}}
  - name: nan-wins
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 2, 2, 1], data: [1, .nan, 3, 2]}}
    attrs: {window: 2}
    expect: {y: {shape: [1, 1, 1, 1], data: [.nan]}, indices: {shape: [1, 1, 1, 1], data: [1]}}
  - name: nan-skipped
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 2, 2, 1], data: [.nan, 1, 3, 2]}}
    attrs: {window: 2, nan: skip}
    expect: {y: {shape: [1, 1, 1, 1], data: [3.0]}, indices: {shape: [1, 1, 1, 1], data: [2]}}
  - name: index-without-batch
    op: max_pool_with_argmax
    inputs: {x: {shape: [2, 1, 2, 2], data: [1, 8, 7, 2, 3, 4, 9, 6]}}
    attrs: {window: [1, 2]}
    expect: {y: {shape: [2, 1, 1, 2], data: [7.0, 8.0, 9.0, 6.0]}, indices: {shape: [2, 1, 1, 2], data: [2, 1, 2, 3]}}
  - name: index-with-batch
    op: max_pool_with_argmax
    inputs: {x: {shape: [2, 1, 2, 2], data: [1, 8, 7, 2, 3, 4, 9, 6]}}
    attrs: {window: [1, 2], include_batch_in_index: true}
    expect: {y: {shape: [2, 1, 1, 2], data: [7.0, 8.0, 9.0, 6.0]}, indices: {shape: [2, 1, 1, 2], data: [2, 1, 6, 7]}}
  - name: index-pytorch
    op: max_pool_with_argmax
    inputs: {x: {shape: [2, 1, 2, 2], data: [1, 8, 7, 2, 3, 4, 9, 6]}}
    attrs: {window: [1, 2], index: pytorch}
    expect: {y: {shape: [2, 1, 1, 2], data: [7.0, 8.0, 9.0, 6.0]}, indices: {shape: [2, 1, 1, 2], data: [1, 0, 1, 1]}}
  - name: index-onnx
    op: max_pool_with_argmax
    inputs: {x: {shape: [2, 1, 2, 2], data: [1, 8, 7, 2, 3, 4, 9, 6]}}
    attrs: {window: [1, 2], index: onnx}
    expect: {y: {shape: [2, 1, 1, 2], data: [7.0, 8.0, 9.0, 6.0]}, indices: {shape: [2, 1, 1, 2], data: [1, 2, 5, 7]}}
  - name: argmax-int32-past-float
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 2, 1], dtype: int32, data: [16777216, 16777217]}}
    attrs: {window: 2}
    expect: {y: {shape: [1, 1, 1], data: [16777217]}, indices: {shape: [1, 1, 1], data: [1]}}
  - name: argmax-bool
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 3, 1], dtype: bool, data: [false, true, true]}}
    attrs: {window: 3}
    expect: {y: {shape: [1, 1, 1], data: [true]}, indices: {shape: [1, 1, 1], data: [1]}}
  - name: axes-differ
    op: max_pool
    inputs: {x: {shape: [1, 1, 3, 4], data: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}}
    attrs: {layout: nchw, window: [1, 3], stride: [2, 1], padding: [0, 1]}
    expect: {y: {shape: [1, 1, 2, 4], data: [1.0, 2.0, 3.0, 3.0, 9.0, 10.0, 11.0, 11.0]}}
  - name: window-of-one
    op: max_pool
    inputs: {x: {shape: [1, 1, 4, 1], data: [1, 2, 3, 4]}}
    attrs: {window: 1, stride: [1, 2], padding: same}
    expect: {y: {shape: [1, 1, 2, 1], data: [1.0, 3.0]}}
  - name: same-never-pads-negatively
    op: max_pool
    inputs: {x: {shape: [1, 1, 1, 4, 1], data: [1, 2, 3, 4]}}
    attrs: {window: 1, stride: 2, padding: same}
    expect: {y: {shape: [1, 1, 1, 2, 1], data: [1.0, 3.0]}}
  - name: ceil-drops-last-window
    op: max_pool
    inputs: {x: {shape: [1, 5, 1], data: [1, 2, 3, 4, 5]}}
    attrs: {window: 2, padding: 1, rounding: ceil}
    expect: {y: {shape: [1, 3, 1], data: [1.0, 3.0, 5.0]}}
  - name: average-counts-padding-not-overhang
    op: avg_pool
    inputs: {x: {shape: [1, 4, 1], data: [1, 2, 3, 4]}}
    attrs: {window: 3, stride: 2, padding: 1, rounding: ceil, count_padding: true}
    expect: {y: {shape: [1, 3, 1], data: [1.0, 3.0, 2.0]}}
  - name: empty-batch
    op: max_pool
    inputs: {x: {shape: [0, 2, 2, 1], data: []}}
    attrs: {window: 2}
    expect: {y: {shape: [0, 1, 1, 1], data: []}}
  - name: same-with-stride
    op: conv
    inputs: {x: {shape: [1, 4, 1], data: [1, 2, 3, 4]}, w: {shape: [1, 3, 1], fill: 1}}
    attrs: {stride: 2, padding: same}
    expect: {y: {shape: [1, 2, 1], data: [6.0, 7.0]}}
  - name: oblong-filter
    op: conv
    inputs: {x: {shape: [1, 3, 5, 1], fill: 1}, w: {shape: [1, 1, 3, 1], fill: 1}}
    attrs: {padding: 0}
    expect: {y: {shape: [1, 3, 3, 1], data: [3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0]}}
  - name: bias-and-prelu-channels-first
    op: conv
    inputs: {x: {shape: [1, 2, 1, 2], data: [1, -2, -3, 4]}, w: {shape: [2, 1, 1, 2], data: [1, 0, 0, 1]}, bias: {shape: [2], data: [-2, 1]}, alpha: {shape: [2], data: [0.5, 0.25]}}
    attrs: {layout: nchw, activation: prelu}
    expect: {y: {shape: [1, 2, 1, 2], data: [-0.5, -2.0, -0.5, 5.0]}}
  - name: fused-relu6
    op: conv
    inputs: {x: {shape: [1, 3, 1], data: [-3, 1, 5]}, w: {shape: [1, 1, 1], fill: 2}, bias: {shape: [1], fill: 1}}
    attrs: {activation: relu6}
    expect: {y: {shape: [1, 3, 1], data: [0.0, 3.0, 6.0]}}
  - name: with-bias
    op: conv
    inputs: {x: {shape: [1, 1, 1], fill: 5}, w: {shape: [1, 1, 1], fill: 1}, bias: {shape: [1], fill: 0.5}}
    expect: {y: {shape: [1, 1, 1], data: [5.5]}}
  - name: then-without-bias
    op: conv
    inputs: {x: {shape: [1, 1, 1], fill: 5}, w: {shape: [1, 1, 1], fill: 1}}
    expect: {y: {shape: [1, 1, 1], data: [5.0]}}
  - name: long-reduction
    op: conv
    inputs: {x: {shape: [1, 3, 3, 4096], fill: 1}, w: {shape: [1, 3, 3, 4096], fill: 1}}
    expect: {y: {shape: [1, 1, 1, 1], data: [36864.0]}}
  - name: very-long-reduction
    op: conv
    inputs: {x: {shape: [1, 1, 300000], fill: 1}, w: {shape: [1, 1, 300000], fill: 1}}
    expect: {y: {shape: [1, 1, 1], data: [300000.0]}}
  - name: tanh-far-out
    op: conv
    inputs: {x: {shape: [1, 2, 1], data: [-200, 200]}, w: {shape: [1, 1, 1], fill: 1}}
    attrs: {activation: tanh}
    expect: {y: {shape: [1, 2, 1], data: [-1.0, 1.0]}}
  - name: rank-gap
    op: add
    inputs: {a: {shape: [1, 2, 1, 3], fill: 1}, b: {shape: [2, 1, 3], data: [10, 20, 30, 40, 50, 60]}}
    expect: {y: {shape: [1, 2, 1, 3], data: [11.0, 21.0, 31.0, 41.0, 51.0, 61.0]}}
  - name: one-element-broadcast
    op: add
    inputs: {a: {shape: [2, 3], data: [0, 1, 2, 3, 4, 5]}, b: {shape: [1], data: [10]}}
    expect: {y: {shape: [2, 3], data: [10.0, 11.0, 12.0, 13.0, 14.0, 15.0]}}
  - name: pow-special
    op: pow
    inputs: {a: {shape: [6], data: [-2, -8, 0, 1, .nan, 0]}, b: {shape: [6], data: [3, 0.5, 0, .nan, 0, -1]}}
    expect: {y: {shape: [6], data: [-8.0, .nan, 1.0, 1.0, 1.0, .inf]}}
  - name: floor-div-int32
    op: floor_div
    inputs: {a: {shape: [4], dtype: int32, data: [-7, 7, 16777217, 7]}, b: {shape: [4], dtype: int32, data: [2, -2, 1, 0]}}
    expect: {y: {shape: [4], data: [-4, -4, 16777217, 0]}}
  - name: mod-int32
    op: mod
    inputs: {a: {shape: [3], dtype: int32, data: [-7, 7, 7]}, b: {shape: [3], dtype: int32, data: [3, -3, 0]}}
    expect: {y: {shape: [3], data: [2, -2, 0]}}
  - name: mod-float
    op: mod
    inputs: {a: {shape: [3], data: [10000000000.0, 5, -6.5]}, b: {shape: [3], data: [3, .inf, 2]}}
    expect: {y: {shape: [3], data: [1.0, 5.0, 1.5]}}
  - name: maximum-keeps-nan
    op: maximum
    inputs: {a: {shape: [2], data: [.nan, 1]}, b: {shape: [2], data: [1, .nan]}}
    expect: {y: {shape: [2], data: [.nan, .nan]}}
  - name: atan2-at-origin
    op: atan2
    inputs: {a: {shape: [3], data: [0.0, 0.0, .nan]}, b: {shape: [3], data: [0.0, -0.0, 1]}}
    expect: {y: {shape: [3], data: [0.0, 3.1415927410125732, .nan]}}
  - name: more-workgroups-than-one-axis-holds
    op: conv
    inputs: {x: {shape: [1, 2897, 2897, 1], fill: 1}, w: {shape: [1, 1, 1, 1], fill: 2}}
    expect: {y: {shape: [1, 2897, 2897, 1], fill: 2}}
  - name: output-past-128-mib
    op: add
    inputs: {a: {shape: [5793, 1], fill: 1}, b: {shape: [1, 5793], fill: 1}}
    expect: {y: {shape: [5793, 5793], fill: 2}}
  - name: pow-of-whole-numbers
    op: pow
    inputs: {a: {shape: [2], data: [10, 2000]}, b: {shape: [2], data: [3, 2]}}
    expect: {y: {shape: [2], data: [1000, 4000000]}}
    tolerance: {ulp: 0}
  - name: window-touches-no-input
    op: max_pool
    inputs: {x: {shape: [1, 1, 1], fill: 7}}
    attrs: {window: 2, stride: 1, padding: 1, dilation: 2}
    expect_error: window
  - name: more-outputs-than-can-be-indexed
    op: conv
    inputs: {x: {shape: [1, 1, 1, 1], fill: 1}, w: {shape: [1, 1, 1, 1], fill: 1}}
    attrs: {padding: 32768}
    expect_error: limit
  - name: mixed-types
    op: floor_div
    inputs: {a: {shape: [2], data: [-7, 7]}, b: {shape: [2], dtype: int32, data: [2, 2]}}
    expect_error: int32
