// From LANES neighbouring sums to y: bias, activation, rounding and layout.

#include "common/lanes.glsl"

// What is the same for every pixel of LANES filters.
struct Filters {
    uint first;  // the channel of y
    int count;   // how many of the lanes exist
    Lanes biases;
    vec2 parameters[16 / BYTES(IN)];
};

// `whole` promises that the count is LANES or none, which lets the lanes go out in one piece.
Filters filters_at(uint first, int count, bool whole) {
    Filters filters;
    filters.first = first;
    filters.count = count;
    UNROLLED(lane, LANES) {
        uint number = whole ? min(first, K - LANES) + lane : min(first + lane, K - 1);
        filters.biases.at[lane] = bias_of(number);
        filters.parameters[lane] = parameters_of(number);
    }
    return filters;
}

// The pixel counts through the whole batch.
void emit(Filters filters, bool whole, uint pixel, Lanes sums) {
    if (filters.count <= 0) return;
    UNROLLED(lane, LANES) {
        precise Value biased = BIAS_BYTES == 0 ? sums.at[lane] : sums.at[lane] + filters.biases.at[lane];
        sums.at[lane] = activate(ACTIVATION, filters.parameters[lane], biased);
    }
    if (whole && CHANNELS_FIRST == 0) {
        store_lanes(y, pixel * K + filters.first, sums);
        return;
    }
    uint image = pixel, image_pixel = peel(image, OUTPUT_PIXELS);
    UNROLLED(lane, LANES) {
        uint index = element(image, image_pixel, filters.first + lane, OUTPUT_PIXELS, K);
        if (lane < filters.count) store(y, index, sums.at[lane]);
    }
}
