defaults:
  op: conv
  shader:
    file: hinted_conv.comp
    defines:
      sfp: float
      psc(size): "(size == 0 ? p.size : size)"
      "load1(buffer, i)": buffer[i]
      STRIDE_ALONG_X: stride_w
    constants: {kernel_w: KW, stride_w: STRIDE_W, stride_h: STRIDE_H, 233: 4, 234: 4, 235: 2}
    push: [W, H, C, OW, OH, K]
    threads: [OW, OH, K]
    bind: {bottom_blob: x, top_blob: y, weight_data: w, 3: null}
    requires: [KH == KW]
  inputs: {x: {shape: [1, 3, 9, 11]}, w: {shape: [5, 3, 3, 3]}}
  attrs: {layout: nchw, weight_layout: oihw}

cases:
  - name: plain
  - name: hinted
    shader:
      constants: {bias_term: 1, leaky: true, slope: 0.125, w: W, h: H, c: C}
      bind: {3: bias}
    inputs: {bias: {shape: [5]}}
    attrs: {stride: [2, 3], activation: {name: leaky_relu, slope: 0.125}}
  - name: swapped-stride
    shader:
      defines: {STRIDE_ALONG_X: stride_h}
    attrs: {stride: 2}
