#version 460
// Average pooling, LANES channels to an invocation.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "pool/pool.glsl"
#include "pool/average.glsl"

void main() {
    uint image = invocation_number(), first_output = image * LANES;
    uint channel = peel(image, INTERLEAVED / LANES) * LANES;
    uvec3 origin = window_origin(peel(image, OUTPUT_SIZE));
    if (image >= IMAGES) return;

    uvec3 begin = taps_before(origin, uvec3(0)), end = taps_before(origin, INPUT_SIZE);
    precise Lanes sums = splat(0.0);
    for (uint kd = begin.z; kd < end.z; ++kd) {
        for (uint kh = begin.y; kh < end.y; ++kh) {
            for (uint kw = begin.x; kw < end.x; ++kw) {
                uint pixel = image * INPUT_PIXELS + input_pixel(origin + uvec3(kw, kh, kd) * DILATION);
                Lanes values = load_lanes(x, pixel * INTERLEAVED + channel);
                UNROLLED(lane, LANES) sums.at[lane] += values.at[lane];
            }
        }
    }
    UNROLLED(lane, LANES) sums.at[lane] = divide(sums.at[lane], divisor(origin));
    store_lanes(y, first_output, sums);
}
