# Layers whose channel counts fill no tile. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: conv
cases:
  - name: yolo-48
    sweep: {N: 16, T: [float32, float16], M: strict}
    inputs: {x: {shape: [$N, 160, 160, 48]}, w: {shape: [48, 3, 3, 48]}}
    attrs: {padding: 1, math: $M}
  - name: yolo-80
    sweep: {N: 8, T: [float32, float16], M: strict}
    inputs: {x: {shape: [$N, 160, 160, 80]}, w: {shape: [80, 3, 3, 80]}}
    attrs: {padding: 1, math: $M}
  - name: yolo-merge
    sweep: {N: 8, T: [float32, float16], M: strict}
    inputs: {x: {shape: [$N, 80, 80, 576]}, w: {shape: [192, 1, 1, 576]}}
    attrs: {math: $M}
  - name: detection-head
    sweep: {N: 16, T: [float32, float16], M: strict}
    inputs: {x: {shape: [$N, 40, 40, 256]}, w: {shape: [255, 1, 1, 256]}}
    attrs: {math: $M}
  - name: diffusion-640
    sweep: {N: 2, T: [float32, float16], M: strict}
    inputs: {x: {shape: [$N, 32, 32, 640]}, w: {shape: [640, 3, 3, 640]}}
    attrs: {padding: 1, math: $M}
  - name: to-rgb
    sweep: {N: 1, T: [float32, float16], M: strict}
    inputs: {x: {shape: [$N, 512, 512, 128]}, w: {shape: [3, 3, 3, 128]}}
    attrs: {padding: 1, math: $M}
  - name: mobilenet-project
    sweep: {N: 64, T: [float32, float16], M: strict}
    inputs: {x: {shape: [$N, 56, 56, 96]}, w: {shape: [24, 1, 1, 96]}}
    attrs: {math: $M}
