#version 450
// y = FORMULA of a and b, which broadcast. INDEX and the rest are places for a fault.
#extension GL_EXT_shader_explicit_arithmetic_types : require

#ifndef INDEX
#define INDEX gl_GlobalInvocationID.x
#endif
#ifndef B_ROW
#define B_ROW row % b_rows
#endif

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { TYPE a_at[]; };
layout(binding = 1) readonly buffer B { TYPE b_at[]; };
layout(binding = 2) writeonly buffer Y { TYPE y[]; };
layout(push_constant) uniform Push { uint a_rows, a_columns, b_rows, b_columns; };

// GLSL lets tanh overflow.
float squashed(float x) { return tanh(clamp(x, -20.0, 20.0)); }

int truncated(int a, int b) { return b == 0 ? 0 : b == -1 ? -a : a / b; }

int floored(int a, int b) {
    int quotient = truncated(a, b);
    return quotient - int(b != 0 && quotient * b != a && (a < 0) != (b < 0));
}

void main() {
    uint i = INDEX, columns = max(a_columns, b_columns), row = i / columns, column = i % columns;
    if (i >= y.length()) return;
    TYPE a = a_at[row % a_rows * a_columns + column % a_columns];
    TYPE b = b_at[B_ROW * b_columns + column % b_columns];
    y[i] = TYPE(FORMULA);
}
