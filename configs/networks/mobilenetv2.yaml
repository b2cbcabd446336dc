# The distinct layers of mobilenetv2.onnx, from vkrun import.
version: 1
cases:
  - name: mobilenetv2.stem.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 3, 224, 224]}
      w: {shape: [32, 3, 3, 3]}
      bias: {shape: [32]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2, padding: 1, activation: relu6}
  - name: mobilenetv2.stage1_0.depthwise.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 32, 112, 112]}
      w: {shape: [32, 1, 3, 3]}
      bias: {shape: [32]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, groups: 32, activation: relu6}
  - name: mobilenetv2.stage1_0.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 32, 112, 112]}
      w: {shape: [16, 32, 1, 1]}
      bias: {shape: [16]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage2_0.expand.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 16, 112, 112]}
      w: {shape: [96, 16, 1, 1]}
      bias: {shape: [96]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu6}
  - name: mobilenetv2.stage2_0.depthwise.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 96, 112, 112]}
      w: {shape: [96, 1, 3, 3]}
      bias: {shape: [96]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2, padding: 1, groups: 96, activation: relu6}
  - name: mobilenetv2.stage2_0.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 96, 56, 56]}
      w: {shape: [24, 96, 1, 1]}
      bias: {shape: [24]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage2_1.body.expand.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 24, 56, 56]}
      w: {shape: [144, 24, 1, 1]}
      bias: {shape: [144]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu6}
  - name: mobilenetv2.stage2_1.body.depthwise.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 144, 56, 56]}
      w: {shape: [144, 1, 3, 3]}
      bias: {shape: [144]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, groups: 144, activation: relu6}
  - name: mobilenetv2.stage2_1.body.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 144, 56, 56]}
      w: {shape: [24, 144, 1, 1]}
      bias: {shape: [24]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage2_1.Add
    op: add
    dtype: float32
    inputs:
      a: {shape: [1, 24, 56, 56]}
      b: {shape: [1, 24, 56, 56]}
  - name: mobilenetv2.stage3_0.depthwise.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 144, 56, 56]}
      w: {shape: [144, 1, 3, 3]}
      bias: {shape: [144]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2, padding: 1, groups: 144, activation: relu6}
  - name: mobilenetv2.stage3_0.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 144, 28, 28]}
      w: {shape: [32, 144, 1, 1]}
      bias: {shape: [32]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage3_1.body.expand.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 32, 28, 28]}
      w: {shape: [192, 32, 1, 1]}
      bias: {shape: [192]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu6}
  - name: mobilenetv2.stage3_1.body.depthwise.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 192, 28, 28]}
      w: {shape: [192, 1, 3, 3]}
      bias: {shape: [192]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, groups: 192, activation: relu6}
  - name: mobilenetv2.stage3_1.body.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 192, 28, 28]}
      w: {shape: [32, 192, 1, 1]}
      bias: {shape: [32]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage3_1.Add
    op: add
    dtype: float32
    inputs:
      a: {shape: [1, 32, 28, 28]}
      b: {shape: [1, 32, 28, 28]}
  - name: mobilenetv2.stage4_0.depthwise.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 192, 28, 28]}
      w: {shape: [192, 1, 3, 3]}
      bias: {shape: [192]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2, padding: 1, groups: 192, activation: relu6}
  - name: mobilenetv2.stage4_0.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 192, 14, 14]}
      w: {shape: [64, 192, 1, 1]}
      bias: {shape: [64]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage4_1.body.expand.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 64, 14, 14]}
      w: {shape: [384, 64, 1, 1]}
      bias: {shape: [384]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu6}
  - name: mobilenetv2.stage4_1.body.depthwise.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 384, 14, 14]}
      w: {shape: [384, 1, 3, 3]}
      bias: {shape: [384]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, groups: 384, activation: relu6}
  - name: mobilenetv2.stage4_1.body.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 384, 14, 14]}
      w: {shape: [64, 384, 1, 1]}
      bias: {shape: [64]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage4_1.Add
    op: add
    dtype: float32
    inputs:
      a: {shape: [1, 64, 14, 14]}
      b: {shape: [1, 64, 14, 14]}
  - name: mobilenetv2.stage5_0.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 384, 14, 14]}
      w: {shape: [96, 384, 1, 1]}
      bias: {shape: [96]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage5_1.body.expand.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 96, 14, 14]}
      w: {shape: [576, 96, 1, 1]}
      bias: {shape: [576]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu6}
  - name: mobilenetv2.stage5_1.body.depthwise.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 576, 14, 14]}
      w: {shape: [576, 1, 3, 3]}
      bias: {shape: [576]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, groups: 576, activation: relu6}
  - name: mobilenetv2.stage5_1.body.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 576, 14, 14]}
      w: {shape: [96, 576, 1, 1]}
      bias: {shape: [96]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage5_1.Add
    op: add
    dtype: float32
    inputs:
      a: {shape: [1, 96, 14, 14]}
      b: {shape: [1, 96, 14, 14]}
  - name: mobilenetv2.stage6_0.depthwise.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 576, 14, 14]}
      w: {shape: [576, 1, 3, 3]}
      bias: {shape: [576]}
    attrs: {layout: nchw, weight_layout: oihw, stride: 2, padding: 1, groups: 576, activation: relu6}
  - name: mobilenetv2.stage6_0.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 576, 7, 7]}
      w: {shape: [160, 576, 1, 1]}
      bias: {shape: [160]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage6_1.body.expand.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 160, 7, 7]}
      w: {shape: [960, 160, 1, 1]}
      bias: {shape: [960]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu6}
  - name: mobilenetv2.stage6_1.body.depthwise.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 960, 7, 7]}
      w: {shape: [960, 1, 3, 3]}
      bias: {shape: [960]}
    attrs: {layout: nchw, weight_layout: oihw, padding: 1, groups: 960, activation: relu6}
  - name: mobilenetv2.stage6_1.body.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 960, 7, 7]}
      w: {shape: [160, 960, 1, 1]}
      bias: {shape: [160]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.stage6_1.Add
    op: add
    dtype: float32
    inputs:
      a: {shape: [1, 160, 7, 7]}
      b: {shape: [1, 160, 7, 7]}
  - name: mobilenetv2.stage7_0.project.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 960, 7, 7]}
      w: {shape: [320, 960, 1, 1]}
      bias: {shape: [320]}
    attrs: {layout: nchw, weight_layout: oihw}
  - name: mobilenetv2.widen.Conv
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 320, 7, 7]}
      w: {shape: [1280, 320, 1, 1]}
      bias: {shape: [1280]}
    attrs: {layout: nchw, weight_layout: oihw, activation: relu6}
  - name: mobilenetv2.average.GlobalAveragePool
    op: avg_pool
    dtype: float32
    inputs:
      x: {shape: [1, 1280, 7, 7]}
    attrs: {layout: nchw, window: 7}
  - name: mobilenetv2.classes.Gemm
    op: conv
    dtype: float32
    inputs:
      x: {shape: [1, 1, 1, 1280]}
      w: {shape: [1000, 1, 1, 1280]}
      bias: {shape: [1000]}
