# The ops between the convs, at the sizes of ViT-B/16, ConvNeXt-T, a U-Net and a language model.
version: 1
defaults: {dtype: float16, tags: [between-convs]}
cases:
  - name: function
    op: $OP
    sweep: {OP: [relu, gelu, silu, exp, erf, sin]}
    inputs: {x: {shape: [32, 197, 3072]}}
  - {name: cast, op: cast, dtype: float32, inputs: {x: {shape: [32, 197, 3072]}}, attrs: {to: float16}}
  - name: chain   # as many bytes as `function`, and nine steps
    op: elementwise
    inputs: {a: {shape: [32, 197, 3072]}, b: {shape: [3072]}, c: {shape: [32, 1, 3072]}}
    attrs: {program: [mul, [clip, [add, [mul, [sub, a, b], 0.5], 3], 0, 6], [maximum, [neg, c], [abs, [add, a, c]]]]}

  - name: to-channels-last
    op: transpose
    sweep: {X: [[32, 3, 224, 224], [32, 256, 56, 56], [32, 768, 7, 7]]}
    inputs: {x: {shape: $X}}
    attrs: {axes: [0, 2, 3, 1]}
  - {name: split-heads, op: transpose, inputs: {x: {shape: [32, 197, 12, 64]}}, attrs: {axes: [0, 2, 1, 3]}}
  - {name: concat, op: concat, inputs: {x0: {shape: [8, 128, 128, 64]}, x1: {shape: [8, 128, 128, 64]}}, attrs: {axis: 3}}
  - name: upsample
    op: resize
    sweep: {MODE: [nearest, linear]}
    inputs: {x: {shape: [8, 64, 64, 128]}}
    attrs: {scale: 2, mode: $MODE}

  - name: layer-norm
    op: layer_norm
    sweep: {X: [[1, 197, 768], [32, 197, 768], [1, 3136, 96], [32, 3136, 96], [8, 512, 4096]]}
    inputs: {x: {shape: $X}, scale: {shape: ["dim(x, 2)"]}, bias: {shape: ["dim(x, 2)"]}}
  - name: softmax
    op: softmax
    sweep: {X: [[384, 197, 197], [96, 512, 512], [32, 32000]]}
    inputs: {x: {shape: $X}}
  - name: group-norm
    op: group_norm
    sweep: [{LAYOUT: nhwc, X: [[8, 64, 64, 320]]}, {LAYOUT: nchw, X: [[8, 320, 64, 64]]}]
    inputs: {x: {shape: $X}, scale: {shape: [320]}, bias: {shape: [320]}}
    attrs: {groups: 32, layout: $LAYOUT}
  - name: mean-of-pixels
    op: mean
    sweep: {X: [[1, 14, 14, 480], [1, 56, 56, 144], [32, 14, 14, 480], [32, 56, 56, 144]]}
    inputs: {x: {shape: $X}}
    attrs: {axes: [1, 2]}

  - name: linear
    op: matmul
    sweep: [{N: [1, 32], K: 768, M: [2304, 3072]}, {N: [1, 32], K: 3072, M: 768}]
    inputs: {a: {shape: [$N, 197, $K]}, b: {shape: [$M, $K]}, bias: {shape: [$M]}}
    attrs: {transpose_b: true}
  - {name: batched, op: matmul, inputs: {a: {shape: [96, 256, 64]}, b: {shape: [96, 256, 64]}}, attrs: {transpose_b: true}}
  - name: attention-vit
    op: attention
    dtype: $T
    sweep: {N: [1, 32], T: [float16, float32]}
    inputs: {q: {shape: [$N, 197, 3, 12, 64]}}
  - name: attention-causal
    op: attention
    inputs: {q: &heads {shape: [2, 16, 2048, 128]}, k: *heads, v: *heads}
    attrs: {causal: true}
  - name: expansion
    op: expand_depthwise
    sweep:
      - {N: [1, 32], S: 112, C: 16, STEP: 2}
      - {N: [1, 32], S: 28, C: 32, STEP: 1}
      - {N: [1, 32], S: 7, C: 160, STEP: 1}
    inputs: {x: {shape: [$N, $S, $S, $C]}, w1: {shape: [6 * $C, $C]}, w2: {shape: [6 * $C, 3, 3]}}
    attrs: {stride: $STEP, padding: 1, activation1: relu6, activation2: relu6}
  - name: excite
    op: excite
    sweep:
      - {N: [1, 32], S: 112, C: 32, H: 8}
      - {N: [1, 32], S: 56, C: 144, H: 6}
      - {N: [1, 32], S: 14, C: 672, H: 28}
      - {N: [1, 32], S: 7, C: 1152, H: 48}
    inputs: {x: {shape: [$N, $S, $S, $C]}, pooled: {shape: [$N, $C]}, w1: {shape: [$H, $C]}, w2: {shape: [$H, $C]}}
    attrs: {activation: silu}
