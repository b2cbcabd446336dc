#version 460
// Nothing but products of fragments, to measure the ceiling of the matrix units.

#include "common/prelude.glsl"
#include "common/fragments.glsl"

layout(push_constant) uniform Arguments {
    Buffer y;
    uint first_workgroup;
};

SIZE(0, ROUNDS);

layout(constant_id = 65) const uint CHAINS = 8;  // independent, to hide each other's latency

void main() {
    LeftFragment inputs = LeftFragment(float16_t(0.01 * float(gl_SubgroupID + 1)));
    RightFragment weights = RightFragment(float16_t(0.3));
    SumFragment chains[CHAINS];
    UNROLLED(i, CHAINS) chains[i] = SumFragment(float(i));
    for (uint pass = 0; pass < ROUNDS; ++pass) {
        UNROLLED(i, CHAINS) chains[i] = coopMatMulAdd(inputs, weights, chains[i]);
    }
    float total = 0;
    UNROLLED(i, CHAINS) {
        UNROLLED(element, chains[0].length()) total += chains[i][element];
    }
    store(y, invocation_number(), total);
}
