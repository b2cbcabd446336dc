# Layers of real networks at batch 1: a few seconds on lavapipe.
version: 1
defaults: {tags: [smoke]}
cases:
  - name: resnet-stem
    op: conv
    inputs: {x: {shape: [1, 224, 224, 3]}, w: {shape: [64, 7, 7, 3]}, bias: {shape: [64]}}
    attrs: {stride: 2, padding: 3, activation: relu}
  - name: resnet-3x3
    op: conv
    sweep: {T: [float32, float16]}
    dtype: $T
    inputs: {x: {shape: [1, 28, 28, 128]}, w: {shape: [128, 3, 3, 128]}, bias: {shape: [128]}}
    attrs: {padding: 1, activation: relu}
  - name: mobilenet-expand
    op: conv
    inputs: {x: {shape: [1, 56, 56, 24]}, w: {shape: [144, 1, 1, 24]}, bias: {shape: [144]}}
    attrs: {activation: relu6}
  - name: mobilenet-depthwise
    op: conv
    inputs: {x: {shape: [1, 56, 56, 144]}, w: {shape: [144, 3, 3, 1]}, bias: {shape: [144]}}
    attrs: {stride: 2, padding: same, groups: 144, activation: relu6}
  - name: whisper-1d
    op: conv
    inputs: {x: {shape: [1, 80, 300]}, w: {shape: [384, 80, 3]}, bias: {shape: [384]}}
    attrs: {layout: ncw, weight_layout: oiw, padding: 1, activation: gelu}
  - name: unet-3d
    op: conv
    inputs: {x: {shape: [1, 12, 12, 12, 32]}, w: {shape: [32, 3, 3, 3, 32]}}
    attrs: {padding: same, activation: leaky_relu}

  - name: resnet-max-pool
    op: max_pool
    inputs: {x: {shape: [1, 112, 112, 64]}}
    attrs: {window: 3, stride: 2, padding: 1}
  - name: segnet-argmax
    op: max_pool_with_argmax
    inputs: {x: {shape: [1, 56, 56, 256]}}
    attrs: {window: 2}
  - name: resnet-global-average
    op: avg_pool
    inputs: {x: {shape: [1, 7, 7, 2048]}}
    attrs: {window: 7}

  - name: resnet-residual
    op: add
    inputs: {a: {shape: [1, 56, 56, 256]}, b: {shape: [1, 56, 56, 256]}}
  - name: squeeze-excite
    op: mul
    inputs: {a: {shape: [1, 28, 28, 240]}, b: {shape: [1, 1, 1, 240]}}
  - name: rgb-mean
    op: sub
    inputs: {a: {shape: [1, 224, 224, 3]}, b: {data: [0.485, 0.456, 0.406]}}
  - name: mask-threshold
    op: greater
    inputs: {a: {shape: [1, 128, 128, 17]}, b: {data: 0.5}}
