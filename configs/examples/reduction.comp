// One workgroup sums TERM of up to `chunk` values of one row, and stores FINISH of the sum.
#version 450

#include "reduction.glsl"

layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };

layout(push_constant) uniform Row { uint columns, chunk; };

void main() {
    uint row = gl_WorkGroupID.y, start = gl_WorkGroupID.x * chunk;
    float sum = 0.0;
    for (uint i = start + gl_LocalInvocationID.x; i < min(start + chunk, columns); i += gl_WorkGroupSize.x) {
        sum += TERM(source[row * columns + i]);
    }
    sum = workgroup_sum(sum);
    if (gl_LocalInvocationID.x == 0) sums[row * gl_NumWorkGroups.x + gl_WorkGroupID.x] = FINISH(sum);
}
