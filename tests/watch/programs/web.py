"""A wgpu-py program that reverses each run of 64 numbers, and then does so with a race."""

import numpy as np
from wgpu.utils.compute import compute_with_buffers

SHADER = """
@group(0) @binding(0) var<storage, read> numbers: array<f32>;
@group(0) @binding(1) var<storage, read_write> reversed: array<f32>;
var<workgroup> tile: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    tile[lane] = numbers[id.x];
    workgroupBarrier();
    reversed[id.x] = tile[63 - lane];
}
"""
for source in (SHADER, SHADER.replace("workgroupBarrier();", "")):
    outputs = compute_with_buffers({0: np.arange(256, dtype=np.float32)}, {1: (256, "f")}, source, n=4)
    print("first", outputs[1][0])
