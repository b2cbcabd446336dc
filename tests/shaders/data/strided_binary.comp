#version 450

#include "strided.glsl"

layout(local_size_x = 64) in;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= p.total) return;
    uvec4 at = uvec4(i, i / p.d0, i / (p.d0 * p.d1), i / (p.d0 * p.d1 * p.d2)) % uvec4(p.d0, p.d1, p.d2, p.d3);
    uvec4 a = at * uvec4(p.sa0, p.sa1, p.sa2, p.sa3);
    uvec4 b = at % uvec4(p.b0, p.b1, p.b2, p.b3) * uvec4(p.sb0, p.sb1, p.sb2, p.sb3);
    data_d[i + p.misalign] = D_TYPE(OP(float(data_a[a.x + a.y + a.z + a.w]), float(data_b[b.x + b.y + b.z + b.w])));
}
