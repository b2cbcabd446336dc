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

// A pixel, counted through the whole batch, as a first one and a distance from it. A distance that is a
// constant becomes a part of the instruction, so that many outputs share one address.
struct Spot {
    uint first, distance;
    bool exists;
};

Spot spot_at(uint pixel) { return Spot(pixel, 0, true); }

// Whether the filters of a pixel are one piece, at an offset that is plain to see.
bool is_one_piece(bool whole) { return whole && CHANNELS_FIRST == 0 && !SCATTERS; }

Buffer at_filters(Buffer tensor, Filters filters, Spot spot) {
    return Buffer(moved(tensor, (spot.first * K + filters.first) * BYTES(OUT)));
}

// LANES neighbours. Only the load is under the condition, or each would wait for the memory alone.
Lanes load_residual(Buffer source, uint first, bool exists) {
    const uint run = LANES * BYTES(OUT) > 16 ? 16 / BYTES(OUT) : LANES;
    Lanes lanes;
    UNROLLED(piece, LANES / run) {
        uvec4 bits = uvec4(0);
        if (exists) bits = load_piece(source, first / run + piece, run * BYTES(OUT));
        UNROLLED(lane, run) lanes.at[piece * run + lane] = unpack_output(bits, lane);
    }
    return lanes;
}

// Of some filters of a pixel. A kernel asks for all its residuals before its first store.
Lanes residual_of(Filters filters, bool whole, Spot spot) {
    Lanes lanes = splat(Value(0));
    if (!HAS_RESIDUAL) return lanes;
    if (is_one_piece(whole))
        return load_residual(at_filters(residual, filters, spot), spot.distance * K,
                             spot.exists && filters.count > 0);
    uint pixel = spot.exists ? spot.first + spot.distance : 0;
    UNROLLED(lane, LANES)
        lanes.at[lane] = residual_at(output_offset(pixel, min(filters.first + lane, K - 1)));
    return lanes;
}

Lanes plus_residual(Lanes sums, Lanes own_residual) {
    precise Lanes totals = sums;
    UNROLLED(lane, HAS_RESIDUAL ? LANES : 0) totals.at[lane] += own_residual.at[lane];
    return totals;
}

// The sums have their residual, and the pixel exists.
void write_filters(Filters filters, bool whole, Spot spot, Lanes sums) {
    if (filters.count <= 0) return;
    UNROLLED(lane, LANES)
        sums.at[lane] = finished(sums.at[lane], filters.biases.at[lane], filters.parameters[lane]);
    uint pixel = spot.first + spot.distance;
    if (is_one_piece(whole)) {
        store_lanes(at_filters(y, filters, spot), spot.distance * K, sums);
    } else if (whole && CHANNELS_FIRST == 0) {
        uint offset = output_offset(pixel, filters.first);
        if (is_in_output(offset)) store_lanes(y, offset, sums);
    } else {
        UNROLLED(lane, LANES) {
            uint offset = output_offset(pixel, filters.first + lane);
            if (lane < filters.count && is_in_output(offset)) store(y, offset, sums.at[lane]);
        }
    }
}

void emit(Filters filters, bool whole, uint pixel, Lanes sums) {
    Spot spot = spot_at(pixel);
    write_filters(filters, whole, spot, plus_residual(sums, residual_of(filters, whole, spot)));
}

// The lanes are pixels of one filter, so far past this offset in a channels-first y.
void emit_pixels(Value own_bias, vec2 parameters, uint offset, uint distance, Lanes sums) {
    if (HAS_RESIDUAL)
        sums =
            plus_residual(sums, load_residual(Buffer(moved(residual, offset * BYTES(OUT))), distance, true));
    UNROLLED(lane, LANES) sums.at[lane] = finished(sums.at[lane], own_bias, parameters);
    store_lanes(Buffer(moved(y, offset * BYTES(OUT))), distance, sums);
}
