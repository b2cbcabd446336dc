#version 460
// Nothing but float32 multiply-adds, to measure the device's ceiling.

#include "common/prelude.glsl"

layout(push_constant) uniform Arguments {
    Buffer y;
    uint first_workgroup;
};

SIZE(0, ROUNDS);

layout(constant_id = 65) const uint CHAINS = 8;  // independent, to hide each other's latency
layout(constant_id = 66) const uint LINKS = 32;  // of a chain, in one round

void main() {
    float factor = 0.5 + 1e-6 * float(gl_LocalInvocationID.x), total = 0;
    precise float chains[CHAINS];
    UNROLLED(i, CHAINS) chains[i] = float(i);
    ROLLED for (uint pass = 0; pass < ROUNDS; ++pass) {
        UNROLLED(link, LINKS) {
            UNROLLED(i, CHAINS) chains[i] = fma(chains[i], factor, 0.25);
        }
    }
    UNROLLED(i, CHAINS) total += chains[i];
    store(y, invocation_number(), total);
}
