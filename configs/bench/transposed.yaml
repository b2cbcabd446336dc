# Transposed convs, as decoders and vocoders have them. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: conv_transpose
cases:
  - name: unet-up
    sweep: {N: [8], T: [float32, float16]}
    inputs: {x: {shape: [$N, 64, 64, 256]}, w: {shape: [256, 2, 2, 128]}}
    attrs: {stride: 2}
  - name: dcgan
    sweep: {N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 16, 16, 256]}, w: {shape: [256, 4, 4, 128]}}
    attrs: {stride: 2, padding: 1}
  - name: decoder-3x3
    sweep: {N: [8], T: [float32, float16]}
    inputs: {x: {shape: [$N, 56, 56, 128]}, w: {shape: [128, 3, 3, 64]}}
    attrs: {stride: 2, padding: 1, output_padding: 1}
  - name: vocoder-up
    sweep: {N: [4], T: [float32, float16]}
    inputs: {x: {shape: [$N, 1024, 256]}, w: {shape: [256, 16, 128]}}
    attrs: {stride: 8, padding: 4}
  - name: unet3d-up
    sweep: {N: [2], T: [float32, float16]}
    inputs: {x: {shape: [$N, 32, 32, 32, 128]}, w: {shape: [128, 2, 2, 2, 64]}}
    attrs: {stride: 2}
  - name: bilinear-up
    sweep: {N: [8], T: [float32, float16]}
    inputs: {x: {shape: [$N, 64, 64, 64]}, w: {shape: [64, 4, 4, 1]}}
    attrs: {stride: 2, padding: 1, groups: 64}
