#version 460
// One weight to an invocation, over the pixels from BEGIN to END.

#include "common/prelude.glsl"
#include "weight_gradient/gradient.glsl"

#ifndef Sum
#define Sum float
#define SUM_BYTES 4
#endif
layout(buffer_reference, buffer_reference_align = SUM_BYTES) restrict buffer Sums { Sum at[]; };

SIZE(40, BEGIN);
SIZE(41, END);

void main() {
    uint number = invocation_number(), filter_number = number;
    uint channel = peel(filter_number, GROUP_CHANNELS), tap = peel(filter_number, TAPS);
    if (filter_number >= K) return;
    uint x_channel = filter_number / GROUP_FILTERS * GROUP_CHANNELS + channel;
    uvec3 reach = tap_coordinates(tap) * DILATION;

    precise Sum sum = BEGIN == 0 ? Sum(0) : Sums(uvec2(partial)).at[number];
    for (uint pixel = BEGIN; pixel < END; ++pixel) {
        uint image = pixel;
        uvec3 output_position = peel(image, OUTPUT_SIZE), position = window_origin(output_position) + reach;
        if (!inside(position)) continue;
        sum += Sum(load(x, element(image, input_pixel(position), x_channel, INPUT_PIXELS, C))) *
               Sum(load(dy, element(image, output_pixel(output_position), filter_number, OUTPUT_PIXELS, K)));
    }

    if (END < PIXELS) {
        Sums(uvec2(partial)).at[number] = sum;
    } else {
        store(dw, weight_index(filter_number, tap, channel), float(sum));
    }
}
