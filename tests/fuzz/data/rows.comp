#version 450
// Operations on each row of x that vkrun has no op for.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { TYPE x[]; };
layout(binding = 1) writeonly buffer Y { TYPE y[]; };
layout(push_constant) uniform Push {
    uint rows, columns;
    float epsilon;
};

void main() {
    uint first = gl_GlobalInvocationID.x * columns, end = first + columns;
    if (gl_GlobalInvocationID.x >= rows) return;
    float top = x[first], mean = 0, squares = 0, powers = 0;
    for (uint i = first; i < end; ++i) {
        top = max(top, float(x[i]));
        mean += x[i];
    }
    mean /= columns;
    for (uint i = first; i < end; ++i) {
        squares += (x[i] - mean) * (x[i] - mean);
        powers += exp(x[i] - top);
    }
    for (uint i = first; i < end; ++i) y[i] = TYPE(FORMULA);
}
