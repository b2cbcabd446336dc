# The dense layers of the networks of scripts/bench_networks.py, with their epilogues.
version: 1
defaults: {op: conv, dtype: float16}
cases:
  - name: layer
    sweep:
      - {N: 1, H: 1, W: 197, C: 768, K: 2304, R: 1, STEP: 1, A: linear}
      - {N: 1, H: 1, W: 197, C: 768, K: 3072, R: 1, STEP: 1, A: gelu}
      - {N: 1, H: 7, W: 7, C: 768, K: 3072, R: 1, STEP: 1, A: gelu}
      - {N: 1, H: 7, W: 7, C: 2048, K: 512, R: 1, STEP: 1, A: relu}
      - {N: 1, H: 14, W: 14, C: 384, K: 1536, R: 1, STEP: 1, A: gelu}
      - {N: 1, H: 14, W: 14, C: 1024, K: 256, R: 1, STEP: 1, A: relu}
      - {N: 1, H: 14, W: 14, C: 1024, K: 512, R: 1, STEP: 1, A: relu}
      - {N: 1, H: 28, W: 28, C: 192, K: 768, R: 1, STEP: 1, A: gelu}
      - {N: 1, H: 28, W: 28, C: 512, K: 128, R: 1, STEP: 1, A: relu}
      - {N: 1, H: 28, W: 28, C: 512, K: 256, R: 1, STEP: 1, A: relu}
      - {N: 1, H: 56, W: 56, C: 48, K: 96, R: 1, STEP: 1, A: linear}
      - {N: 1, H: 56, W: 56, C: 64, K: 64, R: 1, STEP: 1, A: relu}
      - {N: 1, H: 56, W: 56, C: 64, K: 256, R: 1, STEP: 1, A: linear}
      - {N: 1, H: 56, W: 56, C: 96, K: 384, R: 1, STEP: 1, A: gelu}
      - {N: 1, H: 56, W: 56, C: 256, K: 64, R: 1, STEP: 1, A: relu}
      - {N: 1, H: 56, W: 56, C: 256, K: 128, R: 1, STEP: 1, A: relu}
      - {N: 32, H: 1, W: 197, C: 768, K: 2304, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 1, W: 197, C: 768, K: 3072, R: 1, STEP: 1, A: gelu}
      - {N: 32, H: 7, W: 7, C: 160, K: 960, R: 1, STEP: 1, A: relu6}
      - {N: 32, H: 7, W: 7, C: 192, K: 1152, R: 1, STEP: 1, A: silu}
      - {N: 32, H: 7, W: 7, C: 320, K: 1280, R: 1, STEP: 1, A: relu6}
      - {N: 32, H: 7, W: 7, C: 320, K: 1280, R: 1, STEP: 1, A: silu}
      - {N: 32, H: 7, W: 7, C: 576, K: 160, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 7, W: 7, C: 672, K: 192, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 7, W: 7, C: 768, K: 3072, R: 1, STEP: 1, A: gelu}
      - {N: 32, H: 7, W: 7, C: 960, K: 320, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 7, W: 7, C: 1152, K: 320, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 7, W: 7, C: 2048, K: 512, R: 1, STEP: 1, A: relu}
      - {N: 32, H: 14, W: 14, C: 64, K: 384, R: 1, STEP: 1, A: relu6}
      - {N: 32, H: 14, W: 14, C: 80, K: 480, R: 1, STEP: 1, A: silu}
      - {N: 32, H: 14, W: 14, C: 96, K: 576, R: 1, STEP: 1, A: relu6}
      - {N: 32, H: 14, W: 14, C: 112, K: 672, R: 1, STEP: 1, A: silu}
      - {N: 32, H: 14, W: 14, C: 192, K: 64, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 14, W: 14, C: 240, K: 80, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 14, W: 14, C: 384, K: 96, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 14, W: 14, C: 384, K: 1536, R: 1, STEP: 1, A: gelu}
      - {N: 32, H: 14, W: 14, C: 480, K: 112, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 14, W: 14, C: 768, K: 768, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 14, W: 14, C: 1024, K: 256, R: 1, STEP: 1, A: relu}
      - {N: 32, H: 14, W: 14, C: 1024, K: 512, R: 1, STEP: 1, A: relu}
      - {N: 32, H: 28, W: 28, C: 32, K: 192, R: 1, STEP: 1, A: relu6}
      - {N: 32, H: 28, W: 28, C: 40, K: 240, R: 1, STEP: 1, A: silu}
      - {N: 32, H: 28, W: 28, C: 144, K: 32, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 28, W: 28, C: 144, K: 40, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 28, W: 28, C: 192, K: 768, R: 1, STEP: 1, A: gelu}
      - {N: 32, H: 28, W: 28, C: 512, K: 128, R: 1, STEP: 1, A: relu}
      - {N: 32, H: 28, W: 28, C: 512, K: 256, R: 1, STEP: 1, A: relu}
      - {N: 32, H: 56, W: 56, C: 24, K: 144, R: 1, STEP: 1, A: relu6}
      - {N: 32, H: 56, W: 56, C: 24, K: 144, R: 1, STEP: 1, A: silu}
      - {N: 32, H: 56, W: 56, C: 48, K: 96, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 56, W: 56, C: 64, K: 64, R: 1, STEP: 1, A: relu}
      - {N: 32, H: 56, W: 56, C: 64, K: 256, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 56, W: 56, C: 96, K: 24, R: 1, STEP: 1, A: linear}
      - {N: 32, H: 56, W: 56, C: 96, K: 384, R: 1, STEP: 1, A: gelu}
      - {N: 32, H: 56, W: 56, C: 256, K: 64, R: 1, STEP: 1, A: relu}
      - {N: 32, H: 56, W: 56, C: 256, K: 128, R: 1, STEP: 1, A: relu}
      - {N: 32, H: 112, W: 112, C: 16, K: 96, R: 1, STEP: 1, A: relu6}
      - {N: 32, H: 112, W: 112, C: 16, K: 96, R: 1, STEP: 1, A: silu}
      - {N: 32, H: 112, W: 112, C: 32, K: 16, R: 1, STEP: 1, A: linear}
      - {N: 1, H: 14, W: 14, C: 1024, K: 2048, R: 1, STEP: 2, A: linear}
      - {N: 1, H: 28, W: 28, C: 512, K: 1024, R: 1, STEP: 2, A: linear}
      - {N: 1, H: 56, W: 56, C: 256, K: 512, R: 1, STEP: 2, A: linear}
      - {N: 32, H: 14, W: 14, C: 1024, K: 2048, R: 1, STEP: 2, A: linear}
      - {N: 32, H: 28, W: 28, C: 512, K: 1024, R: 1, STEP: 2, A: linear}
      - {N: 32, H: 56, W: 56, C: 256, K: 512, R: 1, STEP: 2, A: linear}
      - {N: 1, H: 14, W: 14, C: 384, K: 768, R: 2, STEP: 2, A: linear}
      - {N: 1, H: 28, W: 28, C: 192, K: 384, R: 2, STEP: 2, A: linear}
      - {N: 1, H: 56, W: 56, C: 96, K: 192, R: 2, STEP: 2, A: linear}
      - {N: 32, H: 14, W: 14, C: 384, K: 768, R: 2, STEP: 2, A: linear}
      - {N: 32, H: 28, W: 28, C: 192, K: 384, R: 2, STEP: 2, A: linear}
      - {N: 32, H: 56, W: 56, C: 96, K: 192, R: 2, STEP: 2, A: linear}
      - {N: 1, H: 7, W: 7, C: 512, K: 512, R: 3, STEP: 1, A: relu}
      - {N: 1, H: 14, W: 14, C: 256, K: 256, R: 3, STEP: 1, A: relu}
      - {N: 1, H: 28, W: 28, C: 128, K: 128, R: 3, STEP: 1, A: relu}
      - {N: 1, H: 56, W: 56, C: 64, K: 64, R: 3, STEP: 1, A: relu}
      - {N: 32, H: 7, W: 7, C: 512, K: 512, R: 3, STEP: 1, A: relu}
      - {N: 32, H: 14, W: 14, C: 256, K: 256, R: 3, STEP: 1, A: relu}
      - {N: 32, H: 28, W: 28, C: 128, K: 128, R: 3, STEP: 1, A: relu}
      - {N: 32, H: 56, W: 56, C: 64, K: 64, R: 3, STEP: 1, A: relu}
      - {N: 1, H: 14, W: 14, C: 512, K: 512, R: 3, STEP: 2, A: relu}
      - {N: 1, H: 28, W: 28, C: 256, K: 256, R: 3, STEP: 2, A: relu}
      - {N: 1, H: 56, W: 56, C: 128, K: 128, R: 3, STEP: 2, A: relu}
      - {N: 32, H: 14, W: 14, C: 512, K: 512, R: 3, STEP: 2, A: relu}
      - {N: 32, H: 28, W: 28, C: 256, K: 256, R: 3, STEP: 2, A: relu}
      - {N: 32, H: 56, W: 56, C: 128, K: 128, R: 3, STEP: 2, A: relu}
      - {N: 32, H: 224, W: 224, C: 3, K: 32, R: 3, STEP: 2, A: relu6}
      - {N: 32, H: 224, W: 224, C: 3, K: 32, R: 3, STEP: 2, A: silu}
      - {N: 1, H: 224, W: 224, C: 3, K: 64, R: 7, STEP: 2, A: relu}
      - {N: 32, H: 224, W: 224, C: 3, K: 64, R: 7, STEP: 2, A: relu}
    inputs: {x: {shape: [$N, $H, $W, $C]}, w: {shape: [$K, $R, $R, $C]}, bias: {shape: [$K], dtype: float32}}
    attrs: {padding: ($R - 1) // 2, stride: $STEP, activation: $A}
  - name: with-residual
    sweep:
      - {N: 1, H: 1, W: 197, C: 768, K: 768, A: linear}
      - {N: 1, H: 1, W: 197, C: 3072, K: 768, A: linear}
      - {N: 1, H: 7, W: 7, C: 512, K: 2048, A: relu}
      - {N: 1, H: 7, W: 7, C: 3072, K: 768, A: linear}
      - {N: 1, H: 14, W: 14, C: 256, K: 1024, A: relu}
      - {N: 1, H: 14, W: 14, C: 768, K: 768, A: linear}
      - {N: 1, H: 14, W: 14, C: 1536, K: 384, A: linear}
      - {N: 1, H: 28, W: 28, C: 128, K: 512, A: relu}
      - {N: 1, H: 28, W: 28, C: 768, K: 192, A: linear}
      - {N: 1, H: 56, W: 56, C: 64, K: 256, A: relu}
      - {N: 1, H: 56, W: 56, C: 384, K: 96, A: linear}
      - {N: 32, H: 1, W: 197, C: 768, K: 768, A: linear}
      - {N: 32, H: 1, W: 197, C: 3072, K: 768, A: linear}
      - {N: 32, H: 7, W: 7, C: 512, K: 2048, A: relu}
      - {N: 32, H: 7, W: 7, C: 960, K: 160, A: linear}
      - {N: 32, H: 7, W: 7, C: 1152, K: 192, A: linear}
      - {N: 32, H: 7, W: 7, C: 3072, K: 768, A: linear}
      - {N: 32, H: 14, W: 14, C: 256, K: 1024, A: relu}
      - {N: 32, H: 14, W: 14, C: 384, K: 64, A: linear}
      - {N: 32, H: 14, W: 14, C: 480, K: 80, A: linear}
      - {N: 32, H: 14, W: 14, C: 576, K: 96, A: linear}
      - {N: 32, H: 14, W: 14, C: 672, K: 112, A: linear}
      - {N: 32, H: 14, W: 14, C: 1536, K: 384, A: linear}
      - {N: 32, H: 28, W: 28, C: 128, K: 512, A: relu}
      - {N: 32, H: 28, W: 28, C: 192, K: 32, A: linear}
      - {N: 32, H: 28, W: 28, C: 240, K: 40, A: linear}
      - {N: 32, H: 28, W: 28, C: 768, K: 192, A: linear}
      - {N: 32, H: 56, W: 56, C: 64, K: 256, A: relu}
      - {N: 32, H: 56, W: 56, C: 144, K: 24, A: linear}
      - {N: 32, H: 56, W: 56, C: 384, K: 96, A: linear}
    inputs:
      x: {shape: [$N, $H, $W, $C]}
      w: {shape: [$K, 1, 1, $C]}
      bias: {shape: [$K], dtype: float32}
      residual: {shape: [$N, $H, $W, $K]}
    attrs: {activation: $A}
