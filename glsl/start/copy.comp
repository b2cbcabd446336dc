#version 460
// Gives a buffer its first contents, for a user's shader that works in place among other nodes.

#include "common/prelude.glsl"

layout(push_constant) uniform Arguments {
    Buffer x, y;
    uint first_workgroup;
};

SIZE(0, COUNT);  // of pieces of 16 bytes

void main() {
    uint piece = invocation_number();
    if (piece < COUNT) store_piece(y, piece, 16, load_piece(x, piece, 16));
}
