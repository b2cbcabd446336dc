#version 460
// Convolution, one output to an invocation, over the products from BEGIN to END.

#include "common/prelude.glsl"
#include "conv/conv.glsl"

#ifndef Sum
#define Sum Value
#define SUM_BYTES 4
#endif
layout(buffer_reference, buffer_reference_align = SUM_BYTES) restrict buffer Sums { Sum at[]; };

SIZE(40, BEGIN);
SIZE(41, END);

void main() {
    uint offset = invocation_number();
    if (offset >= PIXELS * K) return;
    Place place = output_place(offset, K);
    uint group = place.channel, group_filter = peel(group, GROUP_FILTERS),
         first_channel = group * GROUP_CHANNELS;

    precise Sum sum = BEGIN == 0 ? Sum(0) : Sums(uvec2(partial)).at[offset];
    for (uint product = BEGIN; product < END; ++product) {
        uint tap = product, channel = peel(tap, GROUP_CHANNELS);
        uvec3 position = window_origin(place.position) + tap_coordinates(tap) * DILATION;
        if (!inside(position)) continue;
        uint index = element(place.image, input_pixel(position), first_channel + channel, INPUT_PIXELS, C);
        sum += Sum(activated_input(index)) *
               Sum(activated_weight(group, group_filter, tap_coordinates(tap), channel));
    }

    if (END < PRODUCTS) {
        Sums(uvec2(partial)).at[offset] = sum;
    } else {
        precise Sum total = sum + Sum(bias_of(place.channel));
        if (HAS_RESIDUAL) total += Sum(residual_at(offset));
        uint target =
            output_offset(place.image * OUTPUT_PIXELS + output_pixel(place.position), place.channel);
        if (is_in_output(target))
            store(y, target, activate(ACTIVATION, parameters_of(place.channel), Value(total)));
    }
}
