// What the pools share.

#include "common/window.glsl"

layout(push_constant) uniform Arguments {
    Buffer x, y;
    Buffer indices;  // shaped like y
    Buffer carry;    // a word for each output, between the dispatches that share a long window
    uint first_workgroup;
};

// The tuned pools take a channels-first tensor as images of one channel each.
uint INTERLEAVED = CHANNELS_FIRST == 1 ? 1 : C;
uint IMAGES = CHANNELS_FIRST == 1 ? N * C : N;
