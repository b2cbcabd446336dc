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

// Of LANES neighbours in y.
Lanes plus_residual(uint first, Lanes sums) {
    const uint run = LANES * BYTES(OUT) > 16 ? 16 / BYTES(OUT) : LANES;
    precise Lanes totals = sums;
    UNROLLED(piece, HAS_RESIDUAL ? LANES / run : 0) {
        uvec4 bits = load_piece(residual, first / run + piece, run * BYTES(OUT));
        UNROLLED(lane, run) totals.at[piece * run + lane] += unpack_output(bits, lane);
    }
    return totals;
}

// Of some filters of a pixel, which counts through the whole batch. For outputs that do not exist it reads
// those of others, so that no branch keeps an invocation from asking for all its residuals at once.
Lanes plus_residual(Filters filters, bool whole, uint pixel, Lanes sums) {
    if (!HAS_RESIDUAL) return sums;
    pixel = min(pixel, PIXELS - 1);
    if (whole && CHANNELS_FIRST == 0)
        return plus_residual(output_offset(pixel, min(filters.first, K - LANES)), sums);
    precise Lanes totals = sums;
    UNROLLED(lane, LANES)
        totals.at[lane] += residual_at(output_offset(pixel, min(filters.first + lane, K - 1)));
    return totals;
}

// The sums have their residual.
void write_filters(Filters filters, bool whole, uint pixel, Lanes sums) {
    if (filters.count <= 0) return;
    UNROLLED(lane, LANES)
        sums.at[lane] = finished(sums.at[lane], filters.biases.at[lane], filters.parameters[lane]);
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

void emit(Filters filters, bool whole, uint pixel, Lanes sums) {
    write_filters(filters, whole, pixel, plus_residual(filters, whole, pixel, sums));
}

// The lanes are pixels of one filter, from this offset in a channels-first y.
void emit_pixels(Value own_bias, vec2 parameters, uint offset, Lanes sums) {
    sums = plus_residual(offset, sums);
    UNROLLED(lane, LANES) sums.at[lane] = finished(sums.at[lane], own_bias, parameters);
    store_lanes(y, offset, sums);
}
