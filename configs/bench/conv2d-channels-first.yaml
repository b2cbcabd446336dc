# The layers of conv2d.yaml with the channels first, as in an imported model. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: conv
  sweep: {L: nchw, T: [float32, float16]}
  attrs: {layout: $L, weight_layout: oihw}
cases:
  - name: resnet-stem
    inputs: {x: {shape: [32, 3, 224, 224]}, w: {shape: [64, 3, 7, 7]}}
    attrs: {stride: 2, padding: 3}
  - name: resnet-56-3x3
    inputs: {x: {shape: [32, 64, 56, 56]}, w: {shape: [64, 64, 3, 3]}}
    attrs: {padding: 1}
  - name: resnet-56-expand
    inputs: {x: {shape: [32, 64, 56, 56]}, w: {shape: [256, 64, 1, 1]}}
  - name: resnet-56-reduce
    inputs: {x: {shape: [32, 256, 56, 56]}, w: {shape: [64, 256, 1, 1]}}
  - name: resnet-56-down
    inputs: {x: {shape: [32, 128, 56, 56]}, w: {shape: [128, 128, 3, 3]}}
    attrs: {stride: 2, padding: 1}
  - name: resnet-28-3x3
    inputs: {x: {shape: [32, 128, 28, 28]}, w: {shape: [128, 128, 3, 3]}}
    attrs: {padding: 1}
  - name: resnet-14-3x3
    inputs: {x: {shape: [32, 256, 14, 14]}, w: {shape: [256, 256, 3, 3]}}
    attrs: {padding: 1}
  - name: resnet-14-reduce
    inputs: {x: {shape: [32, 1024, 14, 14]}, w: {shape: [256, 1024, 1, 1]}}
  - name: resnet-7-3x3
    inputs: {x: {shape: [32, 512, 7, 7]}, w: {shape: [512, 512, 3, 3]}}
    attrs: {padding: 1}
  - name: resnext-grouped
    inputs: {x: {shape: [32, 256, 28, 28]}, w: {shape: [256, 8, 3, 3]}}
    attrs: {padding: 1, groups: 32}
  - name: deeplab-dilated
    inputs: {x: {shape: [8, 512, 33, 33]}, w: {shape: [256, 512, 3, 3]}}
    attrs: {padding: 6, dilation: 6}
  - name: diffusion-vae
    inputs: {x: {shape: [1, 256, 256, 256]}, w: {shape: [256, 256, 3, 3]}}
    attrs: {padding: 1}
