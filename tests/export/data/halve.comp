#version 450
#include "half.glsl"

layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer Source { float x[]; };
layout(binding = 1) writeonly buffer Target { float y[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    BODY;
}
