#version 460
// Writes every output as a sum of nothing: the activated bias. That is what stays where no tap lands.

#include "common/prelude.glsl"
#include "conv/conv.glsl"
#include "conv/epilogue.glsl"

void main() {
    uint pixel = invocation_number(), first_filter;
    if (pixel >= PIXELS * (K / LANES)) return;
    if (CHANNELS_FIRST == 1) {
        Place place = output_place(pixel, K);
        first_filter = place.channel;
        pixel = place.image * OUTPUT_PIXELS + output_pixel(place.position);
    } else {
        first_filter = peel(pixel, K / LANES) * LANES;
    }
    emit(filters_at(first_filter, int(LANES), true), true, pixel, splat(0.0));
}
