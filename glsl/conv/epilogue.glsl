// From LANES neighbouring sums to y: bias, residual, activation, rounding and layout.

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

// The residual of LANES neighbours in y.
Lanes residual_lanes(uint first) {
    const uint run = LANES * BYTES(OUT) > 16 ? 16 / BYTES(OUT) : LANES;
    Lanes lanes = splat(Value(0));
    UNROLLED(piece, HAS_RESIDUAL ? LANES / run : 0) {
        uvec4 bits = load_piece(residual, first / run + piece, run * BYTES(OUT));
        UNROLLED(lane, run) lanes.at[piece * run + lane] = unpack_residual(bits, lane);
    }
    return lanes;
}

Value finished(Filters filters, uint lane, Value sum, Value own_residual) {
    return finished(sum, filters.biases.at[lane], own_residual, filters.parameters[lane]);
}

// The lanes are filters of one pixel, which counts through the whole batch.
void emit(Filters filters, bool whole, uint pixel, Lanes sums) {
    if (filters.count <= 0) return;
    if (whole && CHANNELS_FIRST == 0) {
        uint offset = output_offset(pixel, filters.first);
        Lanes residuals = residual_lanes(offset);
        UNROLLED(lane, LANES) sums.at[lane] = finished(filters, lane, sums.at[lane], residuals.at[lane]);
        if (is_in_output(offset)) store_lanes(y, offset, sums);
        return;
    }
    UNROLLED(lane, LANES) {
        uint offset = output_offset(pixel, filters.first + min(lane, filters.count - 1));
        sums.at[lane] = finished(filters, lane, sums.at[lane], residual_at(offset));
    }
    UNROLLED(lane, LANES) {
        uint offset = output_offset(pixel, filters.first + lane);
        if (lane < filters.count && is_in_output(offset)) store(y, offset, sums.at[lane]);
    }
}

// The lanes are pixels of one filter, from this offset in a channels-first y.
void emit_pixels(Value own_bias, vec2 parameters, uint offset, Lanes sums) {
    Lanes residuals = residual_lanes(offset);
    UNROLLED(lane, LANES) sums.at[lane] = finished(sums.at[lane], own_bias, residuals.at[lane], parameters);
    store_lanes(y, offset, sums);
}
