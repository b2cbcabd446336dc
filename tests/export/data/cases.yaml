cases:
  - name: everything
    shader:
      file: everything.comp
      groups: 1
      constants: {SHIFT: -3, NEGATES: true}
      bind: {chain: {levels: [large, small]}, 3: {tensor: row, offset: 256, size: 32}}
      samplers: {chain: {mip_filter: linear}}
      addresses: {table: [address(row) + 8]}
      push: {result: address(y) + 4, scale: 10}
    inputs:
      large: {data: [[1, 2], [3, 4]]}
      small: {data: [[41]]}
      texels: {data: [[5], [6]]}
      row: {shape: [80], fill: arange}
      count: {data: [3, 8], dtype: int32}
    scratch: {table: {shape: [1], dtype: uint64}}
    outputs: {y: {shape: [6], fill: 7}, share: {shape: [2]}, picture: {shape: [1, 1, 4], pack: rgba8}}
    expect: {y: {data: [7, 21, 60, 8064, -5, 8]}, share: {data: [1.5, 4]}, picture: {data: [[[0, 0.2, 0.6, 1]]]}}

  - name: halve
    reference: halve.py:halved
    shader: {file: halve.comp, groups: 1, include_dirs: lib, defines: {BODY: "y[i] = halved(x[i])"}}
    inputs: {x: {shape: [8]}}
    outputs: {y: {shape: [8]}}
