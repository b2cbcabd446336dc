#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

#ifdef exclusive_sum
void main() {
    float carry = 0.0;
    for (int start = 0; start < n; start += 64) {
        float own = start + lane < n ? A(start + lane) : 0.0;
        partial[lane] = own;
        for (int reach = 1; reach < (F_LOSES_A_STEP ? 32 : 64); reach *= 2) {
            barrier();
            float earlier = lane >= reach ? partial[lane - reach] : 0.0;
            barrier();
            partial[lane] += earlier;
        }
        barrier();
        if (start + lane < n) OUT(start + lane, carry + partial[lane] - own);
        carry = (F_FORGETS_CARRY ? 0.0 : carry) + partial[63];
        barrier();
    }
}
#endif

#ifdef running_max
void main() {
    float top = F_SENTINEL ? -1e4 : -INFINITY;
    ALONE(i, n) OUT(i, top = max(top, A(i)));
}
#endif

#ifdef gated_scan
void main() {
    float state = 0.0;
    ALONE(i, n) {
        float gate = F_GATE_OVERFLOWS ? exp(B(i)) / (1.0 + exp(B(i))) : 1.0 / (1.0 + exp(-B(i)));
        OUT(i, state = mix(A(i), state, gate));
    }
}
#endif

#ifdef count_positive
void main() {
    int seen = 0;
    ALONE(i, n) OUT(i, seen += int(F_COUNTS_ZEROS ? A(i) >= 0.0 : A(i) > 0.0));
}
#endif
