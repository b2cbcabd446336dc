#version 460
// Writes x to y as the tuned kernels read it: activated, channels last, and each group's channels padded
// with zeros to STAGED_CHANNELS.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "conv/conv.glsl"

SIZE(40, STAGED_CHANNELS);

void main() {
    uint image = invocation_number(), first_output = image * LANES;
    uint channel = peel(image, STAGED_CHANNELS / LANES) * LANES, group = peel(image, G);
    uint pixel = peel(image, INPUT_PIXELS);
    if (image >= N) return;

    Lanes values;
    UNROLLED(lane, LANES) {
        uint index = element(image, pixel, group * GROUP_CHANNELS + channel + lane, INPUT_PIXELS, C);
        values.at[lane] = channel + lane < GROUP_CHANNELS ? activated_input(index) : Value(0);
    }
    store_lanes(y, first_output, values);
}
