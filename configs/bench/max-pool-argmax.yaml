# Max pooling that also gives the indices. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: max_pool_with_argmax
cases:
  - name: resnet
    sweep: {N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 112, 112, 64]}}
    attrs: {window: 3, stride: 2, padding: 1}
  - name: segnet
    sweep: {N: [16], T: [float32, float16]}
    inputs: {x: {shape: [$N, 224, 224, 64]}}
    attrs: {window: 2, stride: 2}
  - name: yolo-spp
    sweep: {N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 20, 20, 512]}}
    attrs: {window: 5, stride: 1, padding: 2}
  - name: heatmap-peaks
    sweep: {N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 128, 128, 17]}}
    attrs: {window: 3, stride: 1, padding: 1}
  - name: unet3d
    sweep: {N: [4], T: [float32, float16]}
    inputs: {x: {shape: [$N, 64, 64, 64, 64]}}
    attrs: {window: 2, stride: 2}
