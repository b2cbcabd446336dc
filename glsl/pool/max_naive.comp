#version 460
// Max pooling, one output to an invocation, over the taps from BEGIN to END.

#include "common/prelude.glsl"
#include "pool/pool.glsl"
#include "pool/maximum.glsl"

SIZE(40, BEGIN);
SIZE(41, END);

const uint NONE = ~0u;

uvec3 tap_position(Place place, uint tap) {
    return window_origin(place.position) + tap_coordinates(tap) * DILATION;
}

Value tap_value(Place place, uint tap) {
    return load(x,
                element(place.image, input_pixel(tap_position(place, tap)), place.channel, INPUT_PIXELS, C));
}

void main() {
    uint offset = invocation_number();
    if (offset >= N * OUTPUT_PIXELS * C) return;
    Place place = output_place(offset, C);

    uint best = BEGIN == 0 ? NONE : carry.at[offset];
    for (uint tap = BEGIN; tap < END; ++tap) {
        if (!inside(tap_position(place, tap))) continue;
        if (best == NONE || replaces(tap_value(place, tap), tap_value(place, best))) best = tap;
    }

    if (END < TAPS) {
        carry.at[offset] = best;
        return;
    }
    store(y, offset, tap_value(place, best));
    uint where = INDEX_BY_TAP == 1 ? best : input_pixel(tap_position(place, best));
    if (WITH_INDICES == 1) indices.at[offset] = index_of(place.image, place.channel, where);
}
