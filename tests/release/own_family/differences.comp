#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Series { int series[]; };
layout(binding = 1) writeonly buffer Changes { int changes[]; };
layout(push_constant) uniform Sizes { uint count, lag; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) changes[i] = series[i + lag] - series[i];
}
