#version 460
// Writes x to y as the tuned kernels read it: activated, channels last, and each group's channels padded
// with zeros to STAGED_CHANNELS.

#include "common/prelude.glsl"
#include "conv/conv.glsl"

SIZE(40, STAGED_CHANNELS);

layout(constant_id = 65) const uint LANES = 1;  // channels of one invocation

void main() {
    // From a channels-first x, neighbours take two runs of a pixel and then the next pixel, so that both
    // their reads and their writes fill whole sectors of memory.
    uint runs = STAGED_CHANNELS / LANES, together = CHANNELS_FIRST == 0 ? runs : 2 - runs % 2;
    uint image = invocation_number(), run = peel(image, together), pixel = peel(image, INPUT_PIXELS);
    uint channel = (peel(image, runs / together) * together + run) * LANES, group = peel(image, G);
    if (image >= N) return;

    uvec4 bits = uvec4(0);
    UNROLLED(lane, LANES) {
        uint index = element(image, pixel, group * GROUP_CHANNELS + channel + lane, INPUT_PIXELS, C);
        pack(bits, lane, channel + lane < GROUP_CHANNELS ? activated_input(index) : Value(0));
    }
    uint first = ((image * INPUT_PIXELS + pixel) * G + group) * STAGED_CHANNELS + channel;
    store_piece(y, first / LANES, LANES * BYTES(OUT), bits);
}
