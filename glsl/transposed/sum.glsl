// One output of a transposed conv. Tap t of input i lands on output i * STRIDE - PAD + t * DILATION.

#include "conv/conv.glsl"

#ifndef Sum
#define Sum float
#define SUM_BYTES 4
#endif

Sum add_products(Sum first, uint offset, uint begin, uint end) {
    Place place = output_place(offset, K);
    uint group = place.channel, group_filter = peel(group, GROUP_FILTERS);
    precise Sum sum = first;
    for (uint product = begin; product < end; ++product) {
        uint tap = product, channel = peel(tap, GROUP_CHANNELS);
        uvec3 distance = place.position + PAD - tap_coordinates(tap) * DILATION, position = distance / STRIDE;
        if (position * STRIDE != distance || !inside(position)) continue;
        uint index =
            element(place.image, input_pixel(position), group * GROUP_CHANNELS + channel, INPUT_PIXELS, C);
        sum += Sum(activated_input(index)) *
               Sum(activated_weight(group, group_filter, tap_coordinates(tap), channel));
    }
    return sum;
}

void write_sum(uint offset, Sum sum) {
    uint channel = output_place(offset, K).channel;
    precise Sum biased = sum + Sum(bias_of(channel));
    store(y, offset, activate(ACTIVATION, parameters_of(channel), float(biased)));
}
