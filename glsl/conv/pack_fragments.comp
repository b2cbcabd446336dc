#version 460
// Writes the packed weights to y for matrix.comp, a fragment to a subgroup. IN_FRAGMENT_ORDER, the 8 weights
// which one invocation holds are one piece. Which weights those are is the driver's choice, so the driver is
// asked to load them.

#include "common/prelude.glsl"
#include "common/fragments.glsl"
#include "conv/packing.glsl"

shared uvec4 pieces[RIGHT_PIECES];

void main() {
    if (workgroup_number() >= PACKED_WEIGHTS / (FRAGMENT_COLUMNS * FRAGMENT_DEPTH)) return;
    uint first = workgroup_number() * RIGHT_PIECES;
    for (uint piece = gl_SubgroupInvocationID; piece < RIGHT_PIECES; piece += SUBGROUP) {
        uvec4 bits = uvec4(0);
        ROLLED for (uint lane = 0; lane < 8; ++lane)
            pack(bits, lane, packed_weight((first + piece) * 8 + lane));
        pieces[piece] = bits;
    }
    barrier();

    RightFragment weights;
    coopMatLoad(weights, pieces, 0, DEPTH_PIECES, BY_COLUMNS);
    for (uint piece = gl_SubgroupInvocationID; piece < RIGHT_PIECES; piece += SUBGROUP) {
        uvec4 bits = pieces[piece];
#if OUT == FLOAT16
        if (IN_FRAGMENT_ORDER) {
            UNROLLED(word, 4) bits[word] = packFloat2x16(f16vec2(weights[2 * word], weights[2 * word + 1]));
        }
#endif
        Write16(y).at[first + piece] = bits;
    }
}
