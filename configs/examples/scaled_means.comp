// The mean of each run of `stride` elements, times `scale`.
#version 450

layout(local_size_x = 64) in;

layout(constant_id = 0) const uint stride = 1;

layout(binding = 0) readonly buffer Input { float a[]; };
layout(binding = 1) writeonly buffer Output { float y[]; };

layout(push_constant) uniform Push {
    uint count;
    float scale, share;
};

void main() {
    uint run = gl_GlobalInvocationID.x;
    if (run >= count) return;

    float sum = 0.0;
    for (uint i = 0; i < stride; i++) sum += a[run * stride + i];
    y[run] = sum * share * scale;
}
