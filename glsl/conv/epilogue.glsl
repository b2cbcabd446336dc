// From LANES neighbouring sums to y: bias, activation, rounding and layout.

#include "common/lanes.glsl"

// What is the same for every pixel of LANES filters.
struct Filters {
    uint first;  // counted through all groups
    int count;   // how many of the lanes exist
    Lanes biases;
    vec2 parameters[16 / BYTES(IN)];
};

bool WHOLE_RUNS = Y_GROUP_CHANNELS % LANES == 0;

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

Filters group_filters_at(uint group, uint group_filter) {
    return filters_at(group * GROUP_FILTERS + group_filter, int(GROUP_FILTERS - group_filter), WHOLE_RUNS);
}

Value finished(Filters filters, uint lane, Value sum) {
    return finished(sum, filters.biases.at[lane], filters.parameters[lane]);
}

// The pixel counts through the whole batch.
void emit(Filters filters, bool whole, uint pixel, Lanes sums) {
    if (filters.count <= 0) return;
    UNROLLED(lane, LANES) sums.at[lane] = finished(filters, lane, sums.at[lane]);
    if (whole && CHANNELS_FIRST == 0) {
        uint offset = output_offset(pixel, filters.first);
        if (is_in_output(offset)) store_lanes(y, offset, sums);
        return;
    }
    UNROLLED(lane, LANES) {
        uint offset = output_offset(pixel, filters.first + lane);
        if (lane < filters.count && is_in_output(offset)) store(y, offset, sums.at[lane]);
    }
}
