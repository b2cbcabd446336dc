#version 460
// One cell to an invocation, over the windows from BEGIN to END of those that may hold it.

#include "common/prelude.glsl"
#include "pool/backward.glsl"

SIZE(40, BEGIN);
SIZE(41, END);

uvec3 CANDIDATES = min((EXTENT - 1) / STRIDE + 1, OUTPUT_SIZE);

void main() {
    uint offset = invocation_number(), image = offset, channel;
    if (offset >= N * INPUT_PIXELS * C) return;
    if (CHANNELS_FIRST == 0) channel = peel(image, C);
    uvec3 position = peel(image, INPUT_SIZE);
    if (CHANNELS_FIRST == 1) channel = peel(image, C);
    uvec3 first_window = min((position + PAD) / STRIDE + 1, OUTPUT_SIZE) - CANDIDATES;

    float result = BEGIN == 0 ? 0.0 : uintBitsToFloat(carry.at[offset]);
    for (uint candidate = BEGIN; candidate < END; ++candidate) {
        uint rest = candidate;
        uvec3 window = first_window + peel(rest, CANDIDATES), distance = position - window_origin(window);
        if (any(greaterThanEqual(window, OUTPUT_SIZE)) || !is_tap(distance)) continue;
        uint source = element(image, output_pixel(window), channel, OUTPUT_PIXELS, C);
        uint place = INDEX_BY_TAP == 1 ? tap_number(distance) : input_pixel(position);
        if (AVERAGES == 1) {
            result = joined(result, load(y, source) * share_of(window));
        } else if (indices.at[source] == index_of(image, channel, place)) {
            result = joined(result, load(y, source));
        }
    }

    if (END < CANDIDATES.x * CANDIDATES.y * CANDIDATES.z) {
        carry.at[offset] = floatBitsToUint(result);
    } else {
        store(x, offset, result);
    }
}
