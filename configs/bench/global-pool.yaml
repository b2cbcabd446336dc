# Pools over a whole image, or a large part of one, in both layouts. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: avg_pool
cases:
  - name: squeeze-excite
    sweep: {N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 112, 112, 96]}}
    attrs: {window: 112}
  - name: squeeze-excite-nchw
    sweep: {N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 96, 112, 112]}}
    attrs: {window: 112, layout: nchw}
  - name: one-large-image
    sweep: {N: [1], T: [float32, float16]}
    inputs: {x: {shape: [$N, 1024, 1024, 64]}}
    attrs: {window: 1024}
  - name: one-large-image-nchw
    sweep: {N: [1], T: [float32, float16]}
    inputs: {x: {shape: [$N, 64, 1024, 1024]}}
    attrs: {window: 1024, layout: nchw}
  - name: mean-colour
    sweep: {N: [8], T: [float32, float16]}
    inputs: {x: {shape: [$N, 2048, 1536, 3]}}
    attrs: {window: [2048, 1536]}
  - name: pyramid
    sweep: {N: [8], T: [float32, float16]}
    inputs: {x: {shape: [$N, 60, 60, 2048]}}
    attrs: {window: 30}
  - name: attention-max
    op: max_pool
    sweep: {N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 56, 56, 256]}}
    attrs: {window: 56}
  - name: resnet-head
    sweep: {N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 7, 7, 2048]}}
    attrs: {window: 7}
  - name: resnet-head-nchw
    sweep: {N: [64], T: [float32, float16]}
    inputs: {x: {shape: [$N, 2048, 7, 7]}}
    attrs: {window: 7, layout: nchw}
