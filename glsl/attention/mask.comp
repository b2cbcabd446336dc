#version 460
// A mask of bool, as the float32 that is added to the scores. The other shaders then need no 8-bit storage.

#include "common/prelude.glsl"

layout(push_constant) uniform Arguments {
    Buffer x, y;
    uint first_workgroup;
};

SIZE(0, COUNT);

void main() {
    const uint MINUS_INFINITY = 0xff800000u;
    uint index = invocation_number();
    if (index < COUNT) Write4(y).at[index] = load(x, index) != 0 ? 0 : MINUS_INFINITY;
}
