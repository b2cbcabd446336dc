// reverse.wgsl.spv is what the naga of wgpu 29 makes of this.
@group(0) @binding(0) var<storage, read> x: array<f32, 4>;
@group(0) @binding(1) var<storage, read_write> y: array<f32, 4>;
var<workgroup> cells: array<f32, 4>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    cells[i] = x[i];
    workgroupBarrier();
    y[i] = cells[3u - i];
}
