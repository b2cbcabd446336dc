# Powers, which unlike the other binary operations are bound by their arithmetic. For `vkrun bench`.
version: 1
defaults:
  dtype: $T
  op: pow
cases:
  - name: elementwise
    sweep: {N: [64], T: [float32, float16]}
    inputs: {a: {shape: [$N, 56, 56, 256]}, b: {shape: [$N, 56, 56, 256]}}
  - name: by-channel
    sweep: {N: [64], T: [float32, float16]}
    inputs: {a: {shape: [$N, 56, 56, 256]}, b: {shape: [256]}}
  - name: gamma
    sweep: {N: [64], T: [float32, float16]}
    inputs: {a: {shape: [$N, 512, 512, 3]}, b: {data: [2.2]}}
