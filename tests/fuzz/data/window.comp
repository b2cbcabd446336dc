#version 450
// A pool or a conv along one axis: each tap does STEP to a total that begins as START, and y is FINISH.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { TYPE x[]; };
layout(binding = 1) writeonly buffer Y { TYPE y[]; };
#ifdef WEIGHTS
layout(binding = 2) readonly buffer Weights { TYPE w[]; };
#endif
layout(push_constant) uniform Push { uint OW, KW, STRIDE_W; };

void main() {
    uint place = gl_GlobalInvocationID.x;
    if (place >= OW) return;
    float total = START;
    for (uint tap = 0; tap < KW; ++tap) {
        float value = x[place * STRIDE_W + tap];
        total = STEP;
    }
    y[place] = TYPE(FINISH);
}
