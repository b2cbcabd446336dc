# The distinct layers of resnet50.onnx, from vkrun import.
version: 1
cases:
  - name: resnet50.stem.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 3, 224, 224]}
      w: {shape: [64, 3, 7, 7]}
      bias: {shape: [64]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2, padding: 3, activation: relu}
  - name: resnet50.pool.MaxPool
    op: max_pool
    dtype: float32
    inputs:
      x: {shape: [1, 64, 112, 112]}
    attrs: {layout: nchw, window: 3, stride: 2, padding: 1}
  - name: resnet50.stage1_0.body.reduce.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 64, 56, 56]}
      w: {shape: [64, 64, 1, 1]}
      bias: {shape: [64]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu}
  - name: resnet50.stage1_0.body.spatial.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 64, 56, 56]}
      w: {shape: [64, 64, 3, 3]}
      bias: {shape: [64]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, activation: relu}
  - name: resnet50.stage1_0.body.expand.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 64, 56, 56]}
      w: {shape: [256, 64, 1, 1]}
      bias: {shape: [256]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: resnet50.stage1_0.Add
    op: add
    dtype: float32
    inputs:
      a: {shape: [1, 256, 56, 56]}
      b: {shape: [1, 256, 56, 56]}
  - name: resnet50.stage1_1.body.reduce.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 256, 56, 56]}
      w: {shape: [64, 256, 1, 1]}
      bias: {shape: [64]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu}
  - name: resnet50.stage2_0.body.reduce.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 256, 56, 56]}
      w: {shape: [128, 256, 1, 1]}
      bias: {shape: [128]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu}
  - name: resnet50.stage2_0.body.spatial.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 128, 56, 56]}
      w: {shape: [128, 128, 3, 3]}
      bias: {shape: [128]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2, padding: 1, activation: relu}
  - name: resnet50.stage2_0.body.expand.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 128, 28, 28]}
      w: {shape: [512, 128, 1, 1]}
      bias: {shape: [512]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: resnet50.stage2_0.shortcut.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 256, 56, 56]}
      w: {shape: [512, 256, 1, 1]}
      bias: {shape: [512]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2}
  - name: resnet50.stage2_0.Add
    op: add
    dtype: float32
    inputs:
      a: {shape: [1, 512, 28, 28]}
      b: {shape: [1, 512, 28, 28]}
  - name: resnet50.stage2_1.body.reduce.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 512, 28, 28]}
      w: {shape: [128, 512, 1, 1]}
      bias: {shape: [128]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu}
  - name: resnet50.stage2_1.body.spatial.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 128, 28, 28]}
      w: {shape: [128, 128, 3, 3]}
      bias: {shape: [128]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, activation: relu}
  - name: resnet50.stage3_0.body.reduce.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 512, 28, 28]}
      w: {shape: [256, 512, 1, 1]}
      bias: {shape: [256]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu}
  - name: resnet50.stage3_0.body.spatial.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 256, 28, 28]}
      w: {shape: [256, 256, 3, 3]}
      bias: {shape: [256]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2, padding: 1, activation: relu}
  - name: resnet50.stage3_0.body.expand.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 256, 14, 14]}
      w: {shape: [1024, 256, 1, 1]}
      bias: {shape: [1024]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: resnet50.stage3_0.shortcut.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 512, 28, 28]}
      w: {shape: [1024, 512, 1, 1]}
      bias: {shape: [1024]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2}
  - name: resnet50.stage3_0.Add
    op: add
    dtype: float32
    inputs:
      a: {shape: [1, 1024, 14, 14]}
      b: {shape: [1, 1024, 14, 14]}
  - name: resnet50.stage3_1.body.reduce.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 1024, 14, 14]}
      w: {shape: [256, 1024, 1, 1]}
      bias: {shape: [256]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu}
  - name: resnet50.stage3_1.body.spatial.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 256, 14, 14]}
      w: {shape: [256, 256, 3, 3]}
      bias: {shape: [256]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, activation: relu}
  - name: resnet50.stage4_0.body.reduce.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 1024, 14, 14]}
      w: {shape: [512, 1024, 1, 1]}
      bias: {shape: [512]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu}
  - name: resnet50.stage4_0.body.spatial.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 512, 14, 14]}
      w: {shape: [512, 512, 3, 3]}
      bias: {shape: [512]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2, padding: 1, activation: relu}
  - name: resnet50.stage4_0.body.expand.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 512, 7, 7]}
      w: {shape: [2048, 512, 1, 1]}
      bias: {shape: [2048]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: resnet50.stage4_0.shortcut.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 1024, 14, 14]}
      w: {shape: [2048, 1024, 1, 1]}
      bias: {shape: [2048]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2}
  - name: resnet50.stage4_0.Add
    op: add
    dtype: float32
    inputs:
      a: {shape: [1, 2048, 7, 7]}
      b: {shape: [1, 2048, 7, 7]}
  - name: resnet50.stage4_1.body.reduce.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 2048, 7, 7]}
      w: {shape: [512, 2048, 1, 1]}
      bias: {shape: [512]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu}
  - name: resnet50.stage4_1.body.spatial.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 512, 7, 7]}
      w: {shape: [512, 512, 3, 3]}
      bias: {shape: [512]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, activation: relu}
  - name: resnet50.average.GlobalAveragePool
    op: avg_pool
    dtype: float32
    inputs:
      x: {shape: [1, 2048, 7, 7]}
    attrs: {layout: nchw, window: 7}
  - name: resnet50.classes.Gemm
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 1, 1, 2048]}
      w: {shape: [1000, 1, 1, 2048]}
      bias: {shape: [1000]}
