#version 460
// Transforms each 3x3 plane of the activated weights, and writes y as [point][filter][depth tap][channel].

#include "common/prelude.glsl"
#include "conv/winograd.glsl"

void main() {
    uint filter_number = invocation_number(), channel = peel(filter_number, C), kd = peel(filter_number, KD);
    if (filter_number >= K) return;

    Six rows[3];
    UNROLLED(i, 3) {
        vec3 taps;
        UNROLLED(j, 3) taps[j] = activated_weight(0, filter_number, uvec3(j, i, kd), channel);
        rows[i] = transform_weights(taps);
    }
    UNROLLED(j, 6) {
        Six column = transform_weights(vec3(rows[0][j], rows[1][j], rows[2][j]));
        UNROLLED(i, 6) store(y, (i * 6 + j) * K * KD * C + invocation_number(), column[i]);
    }
}
