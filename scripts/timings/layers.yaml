# Made-up layers, most of them drawn at random, to which the patch kernel's model is fitted beside configs/bench.
version: 1
defaults: {op: conv, dtype: float16}
cases:
  - name: last
    sweep:
      - {N: 1, S: 14, C: 192, K: 200, R: 1, STEP: 1}
      - {N: 1, S: 17, C: 288, K: 128, R: 1, STEP: 1}
      - {N: 1, S: 28, C: 128, K: 320, R: 1, STEP: 1}
      - {N: 1, S: 35, C: 32, K: 384, R: 1, STEP: 1}
      - {N: 1, S: 35, C: 64, K: 160, R: 1, STEP: 2}
      - {N: 1, S: 35, C: 168, K: 128, R: 1, STEP: 1}
      - {N: 1, S: 56, C: 96, K: 48, R: 1, STEP: 1}
      - {N: 1, S: 56, C: 144, K: 104, R: 1, STEP: 1}
      - {N: 8, S: 7, C: 656, K: 320, R: 1, STEP: 1}
      - {N: 8, S: 7, C: 2208, K: 608, R: 1, STEP: 1}
      - {N: 8, S: 14, C: 136, K: 128, R: 1, STEP: 1}
      - {N: 8, S: 14, C: 576, K: 320, R: 1, STEP: 1}
      - {N: 8, S: 14, C: 864, K: 2432, R: 1, STEP: 1}
      - {N: 8, S: 75, C: 96, K: 48, R: 1, STEP: 1}
      - {N: 8, S: 112, C: 16, K: 56, R: 1, STEP: 1}
      - {N: 32, S: 8, C: 832, K: 192, R: 1, STEP: 1}
      - {N: 32, S: 14, C: 128, K: 1656, R: 1, STEP: 1}
      - {N: 32, S: 14, C: 320, K: 256, R: 1, STEP: 1}
      - {N: 32, S: 14, C: 784, K: 480, R: 1, STEP: 2}
      - {N: 32, S: 19, C: 128, K: 96, R: 1, STEP: 1}
      - {N: 32, S: 19, C: 208, K: 576, R: 1, STEP: 1}
      - {N: 32, S: 28, C: 96, K: 64, R: 1, STEP: 1}
      - {N: 32, S: 28, C: 128, K: 64, R: 1, STEP: 1}
      - {N: 32, S: 28, C: 208, K: 256, R: 1, STEP: 1}
      - {N: 32, S: 28, C: 256, K: 64, R: 1, STEP: 1}
      - {N: 32, S: 35, C: 24, K: 128, R: 1, STEP: 1}
      - {N: 32, S: 35, C: 48, K: 96, R: 1, STEP: 1}
      - {N: 32, S: 35, C: 256, K: 24, R: 1, STEP: 1}
      - {N: 32, S: 38, C: 544, K: 160, R: 1, STEP: 2}
      - {N: 32, S: 75, C: 64, K: 48, R: 1, STEP: 1}
      - {N: 1, S: 14, C: 136, K: 672, R: 3, STEP: 1}
      - {N: 1, S: 14, C: 608, K: 464, R: 3, STEP: 2}
      - {N: 1, S: 28, C: 128, K: 128, R: 3, STEP: 1}
      - {N: 1, S: 56, C: 16, K: 32, R: 3, STEP: 2}
      - {N: 8, S: 14, C: 96, K: 96, R: 3, STEP: 1}
      - {N: 8, S: 35, C: 128, K: 32, R: 3, STEP: 1}
      - {N: 32, S: 7, C: 320, K: 640, R: 3, STEP: 1}
      - {N: 32, S: 14, C: 32, K: 32, R: 3, STEP: 2}
      - {N: 32, S: 14, C: 32, K: 256, R: 3, STEP: 2}
      - {N: 32, S: 28, C: 24, K: 24, R: 3, STEP: 2}
      - {N: 32, S: 35, C: 128, K: 40, R: 3, STEP: 1}
      - {N: 32, S: 56, C: 64, K: 16, R: 3, STEP: 1}
      - {N: 8, S: 80, C: 192, K: 384, R: 3, STEP: 2}
      - {N: 16, S: 28, C: 192, K: 192, R: 3, STEP: 2}
      - {N: 16, S: 35, C: 384, K: 384, R: 3, STEP: 2}
      - {N: 16, S: 64, C: 96, K: 192, R: 3, STEP: 2}
      - {N: 32, S: 16, C: 512, K: 1024, R: 3, STEP: 2}
      - {N: 32, S: 28, C: 96, K: 192, R: 3, STEP: 2}
      - {N: 32, S: 28, C: 128, K: 256, R: 3, STEP: 2}
      - {N: 32, S: 32, C: 96, K: 192, R: 3, STEP: 2}
      - {N: 32, S: 32, C: 128, K: 256, R: 3, STEP: 2}
      - {N: 32, S: 32, C: 256, K: 256, R: 3, STEP: 2}
      - {N: 32, S: 32, C: 256, K: 512, R: 3, STEP: 2}
      - {N: 32, S: 35, C: 192, K: 192, R: 3, STEP: 2}
      - {N: 32, S: 35, C: 256, K: 512, R: 3, STEP: 2}
      - {N: 32, S: 40, C: 96, K: 192, R: 3, STEP: 2}
      - {N: 32, S: 64, C: 48, K: 96, R: 3, STEP: 2}
      - {N: 32, S: 64, C: 96, K: 96, R: 3, STEP: 2}
      - {N: 32, S: 80, C: 128, K: 128, R: 3, STEP: 2}
      - {N: 32, S: 112, C: 64, K: 128, R: 3, STEP: 2}
    inputs: {x: {shape: [$N, $S, $S, $C]}, w: {shape: [$K, $R, $R, $C]}}
    attrs: {padding: $R // 2, stride: $STEP}
  - name: first
    sweep:
      - {N: 1, S: 8, C: 2000, K: 512, R: 1, STEP: 2}
      - {N: 8, S: 14, C: 192, K: 208, R: 1, STEP: 2}
      - {N: 8, S: 17, C: 224, K: 1792, R: 1, STEP: 2}
      - {N: 8, S: 28, C: 128, K: 512, R: 1, STEP: 2}
      - {N: 32, S: 14, C: 1304, K: 696, R: 1, STEP: 2}
      - {N: 32, S: 38, C: 856, K: 88, R: 1, STEP: 2}
      - {N: 1, S: 28, C: 160, K: 480, R: 3, STEP: 1}
      - {N: 1, S: 35, C: 336, K: 400, R: 3, STEP: 2}
      - {N: 1, S: 56, C: 16, K: 40, R: 3, STEP: 2}
      - {N: 1, S: 75, C: 40, K: 16, R: 3, STEP: 1}
      - {N: 8, S: 7, C: 40, K: 256, R: 3, STEP: 1}
      - {N: 8, S: 7, C: 416, K: 160, R: 3, STEP: 1}
      - {N: 8, S: 8, C: 128, K: 368, R: 3, STEP: 2}
      - {N: 8, S: 14, C: 64, K: 320, R: 3, STEP: 1}
      - {N: 8, S: 14, C: 88, K: 144, R: 3, STEP: 1}
      - {N: 8, S: 14, C: 448, K: 288, R: 3, STEP: 1}
      - {N: 8, S: 28, C: 96, K: 128, R: 3, STEP: 1}
      - {N: 8, S: 28, C: 208, K: 160, R: 3, STEP: 1}
      - {N: 32, S: 7, C: 160, K: 80, R: 3, STEP: 1}
      - {N: 32, S: 7, C: 464, K: 96, R: 3, STEP: 1}
      - {N: 32, S: 8, C: 352, K: 256, R: 3, STEP: 1}
      - {N: 32, S: 10, C: 64, K: 192, R: 3, STEP: 1}
      - {N: 32, S: 10, C: 160, K: 256, R: 3, STEP: 1}
      - {N: 32, S: 10, C: 512, K: 64, R: 3, STEP: 1}
      - {N: 32, S: 14, C: 192, K: 80, R: 3, STEP: 1}
      - {N: 32, S: 17, C: 80, K: 256, R: 3, STEP: 1}
      - {N: 32, S: 17, C: 320, K: 96, R: 3, STEP: 1}
      - {N: 32, S: 19, C: 128, K: 120, R: 3, STEP: 1}
      - {N: 32, S: 28, C: 32, K: 64, R: 3, STEP: 1}
      - {N: 32, S: 28, C: 40, K: 64, R: 3, STEP: 2}
      - {N: 32, S: 28, C: 96, K: 64, R: 3, STEP: 1}
      - {N: 32, S: 35, C: 64, K: 24, R: 3, STEP: 2}
      - {N: 32, S: 38, C: 16, K: 96, R: 3, STEP: 2}
      - {N: 32, S: 56, C: 64, K: 24, R: 3, STEP: 1}
    inputs: {x: {shape: [$N, $C, $S, $S]}, w: {shape: [$K, $C, $R, $R]}}
    attrs: {padding: $R // 2, stride: $STEP, layout: nchw, weight_layout: oihw}
  - name: linear
    sweep:
      - {M: 200, C: 768, K: 2304}
      - {M: 200, C: 3072, K: 768}
      - {M: 1600, C: 1024, K: 4096}
      - {M: 4096, C: 4096, K: 1024}
      - {M: 6400, C: 768, K: 768}
      - {M: 6400, C: 768, K: 3072}
      - {M: 6400, C: 2048, K: 768}
      - {M: 6400, C: 384, K: 1536}
      - {M: 25000, C: 768, K: 192}
      - {M: 100000, C: 96, K: 384}
    inputs: {x: {shape: [1, $M, $C]}, w: {shape: [$K, 1, $C]}, bias: {shape: [$K]}}
  - name: thin
    sweep:
      - {N: 16, S: 256, C: 3, K: 32, R: 3, STEP: 2, G: 1}
      - {N: 8, S: 224, C: 3, K: 64, R: 3, STEP: 1, G: 1}
      - {N: 16, S: 320, C: 3, K: 64, R: 7, STEP: 2, G: 1}
      - {N: 8, S: 384, C: 4, K: 96, R: 5, STEP: 2, G: 1}
      - {N: 32, S: 112, C: 16, K: 32, R: 3, STEP: 1, G: 1}
      - {N: 16, S: 40, C: 192, K: 192, R: 3, STEP: 1, G: 24}
      - {N: 32, S: 56, C: 64, K: 64, R: 3, STEP: 1, G: 8}
      - {N: 32, S: 14, C: 512, K: 512, R: 3, STEP: 1, G: 32}
    inputs: {x: {shape: [$N, $S, $S, $C]}, w: {shape: [$K, $R, $R, $C // $G]}}
    attrs: {padding: $R // 2, stride: $STEP, groups: $G}
