#version 460
// Writes the activated weights to y as [channel][tap][filter of the group], with zeros for the taps that
// fill the window out to whole strides.

#include "common/prelude.glsl"
#include "conv/conv.glsl"

void main() {
    uint group = invocation_number(), group_filter = peel(group, GROUP_FILTERS);
    uvec3 tap = peel(group, (WINDOW + STRIDE - 1) / STRIDE * STRIDE);
    uint channel = peel(group, GROUP_CHANNELS);
    if (group >= G) return;
    store(y, invocation_number(),
          all(lessThan(tap, WINDOW)) ? activated_weight(group, group_filter, tap, channel) : 0);
}
