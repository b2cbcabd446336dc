# Parameters. They reach the shapes, the reference, and the constant and the member of the same name.
cases:
  - name: example-scaled-means
    params: {scale: 2.5, stride: 3}
    fuzz: {scale: [-4.0, 4.0], stride: [1, 64], "dim(a, 0)": [64, 4096]}
    reference: scaled_means.py:scaled_means
    shader:
      file: scaled_means.comp
      threads: [numel(y)]
      push: {count: numel(y), share: 1 / stride}
    inputs: {a: {shape: [500]}}
    outputs: {y: {shape: ["dim(a, 0) // stride"]}}
