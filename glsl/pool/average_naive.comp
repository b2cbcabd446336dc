#version 460
// Average pooling, one output to an invocation, over the taps from BEGIN to END.

#include "common/prelude.glsl"
#include "pool/pool.glsl"
#include "pool/average.glsl"

SIZE(40, BEGIN);
SIZE(41, END);

void main() {
    uint offset = invocation_number();
    if (offset >= N * OUTPUT_PIXELS * C) return;
    Place place = output_place(offset, C);
    uvec3 origin = window_origin(place.position);

    precise float sum = BEGIN == 0 ? 0.0 : uintBitsToFloat(carry.at[offset]);
    for (uint tap = BEGIN; tap < END; ++tap) {
        uvec3 position = origin + tap_coordinates(tap) * DILATION;
        if (inside(position))
            sum += load(x, element(place.image, input_pixel(position), place.channel, INPUT_PIXELS, C));
    }

    if (END < TAPS) {
        carry.at[offset] = floatBitsToUint(sum);
    } else {
        store(y, offset, divide(sum, divisor(origin)));
    }
}
