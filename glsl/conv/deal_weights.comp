#version 460
// Reorders each fragment of packed weights, in place, so that the 8 values which one invocation holds of it
// lie together. Which those are is the driver's secret, so the driver is asked to load them.

#include "common/prelude.glsl"
#include "conv/fragments.glsl"

layout(push_constant) uniform Arguments { Buffer w, y; };

SIZE(0, FRAGMENTS);

void main() {
    if (workgroup_number() >= FRAGMENTS) return;
    uint first = workgroup_number() * FRAGMENT_PIECES;
    WeightFragment weights;
    coopMatLoad(weights, Read16(w).at, first, SIDE_PIECES, gl_CooperativeMatrixLayoutColumnMajor);
    uvec4 bits;
    UNROLLED(word, 4) bits[word] = packFloat2x16(f16vec2(weights[2 * word], weights[2 * word + 1]));
    Write16(y).at[first + gl_SubgroupInvocationID] = bits;
}
