# The gradients of the pools of max-pool-argmax.yaml. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: $OP
cases:
  - name: resnet
    sweep: {OP: max_pool_grad, N: [64], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 56, 56, 64]}, indices: {shape: [$N, 56, 56, 64]}}
    attrs: {input_shape: [$N, 112, 112, 64], window: 3, stride: 2, padding: 1}
  - name: segnet
    sweep: {OP: max_pool_grad, N: [16], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 112, 112, 64]}, indices: {shape: [$N, 112, 112, 64]}}
    attrs: {input_shape: [$N, 224, 224, 64], window: 2, stride: 2}
  - name: yolo-spp
    sweep: {OP: max_pool_grad, N: [64], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 20, 20, 512]}, indices: {shape: [$N, 20, 20, 512]}}
    attrs: {input_shape: [$N, 20, 20, 512], window: 5, stride: 1, padding: 2}
  - name: heatmap-peaks
    sweep: {OP: max_pool_grad, N: [64], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 128, 128, 17]}, indices: {shape: [$N, 128, 128, 17]}}
    attrs: {input_shape: [$N, 128, 128, 17], window: 3, stride: 1, padding: 1}
  - name: unet3d
    sweep: {OP: max_pool_grad, N: [4], T: [float32, float16]}
    inputs: {dy: {shape: [$N, 32, 32, 32, 64]}, indices: {shape: [$N, 32, 32, 32, 64]}}
    attrs: {input_shape: [$N, 64, 64, 64, 64], window: 2, stride: 2}
