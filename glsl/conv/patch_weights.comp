#version 460
// Writes the activated weights to y for patch.comp and pointwise.comp. Each invocation's share of each
// fragment is one piece.

#include "common/prelude.glsl"
#include "conv/conv.glsl"
#include "conv/patch_order.glsl"

void main() {
    uint group = invocation_number(), t = peel(group, 4), g = peel(group, 8);
    uint fragment = peel(group, FILTER_FRAGMENTS), row = peel(group, TAPS_H),
         term = peel(group, WEIGHT_TERMS);
    uint column = peel(group, ROW_FRAGMENTS) * FRAGMENT_TAPS + tap_of(t), slice = peel(group, OWN_SLICES);
    uint step = peel(group, CHANNEL_STEPS), depth = peel(group, KD), part = peel(group, SUM_PARTS);
    uint block = peel(group, PADDED_FILTERS / OWN_FILTERS);
    uint first_channel = step * STEP_CHANNELS + (part * OWN_SLICES + slice) * SLICE + channel_of(t);
    if (group >= G) return;

    uvec4 words;
    UNROLLED(word, 4) {
        uint filter_number = filter_in_group(block, filter_of(g, fragment * 2 + word % 2));
        vec2 pair = vec2(0);
        UNROLLED(which, 2) {
            uint channel = channel_in_x(first_channel + word / 2 * 2 + which);
            if (filter_number < GROUP_FILTERS && channel < GROUP_CHANNELS && column < TAPS_W) {
                pair[which] = activated_weight(group, filter_number, uvec3(column, row, depth), channel);
            }
        }
        UNROLLED(taken, WEIGHT_TERMS) {
            if (taken <= term) words[word] = take_terms(pair);
        }
    }
    Write16(y).at[invocation_number()] = words;
}
