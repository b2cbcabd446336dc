#version 460
// Max pooling, LANES channels of ROWS outputs to an invocation.
//
// The outputs lie one above another. Each row of input is searched once, and its winner is offered to every
// output whose window holds that row; this keeps the row-major order that decides ties.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "pool/pool.glsl"
#include "pool/maximum.glsl"
#include "common/patches.glsl"

layout(constant_id = 66) const uint ROWS = 1;

struct Winners {
    Lanes values;
    uint places[16 / BYTES(IN)];  // counted from the first output's window, in taps or pixels
};

uvec3 PLACE_STEPS = INDEX_BY_TAP == 1 ? uvec3(1, KW, KW* KH) : uvec3(1, W, W* H) * DILATION;

void offer(inout Winners best, Winners later, bool first) {
    UNROLLED(lane, LANES) {
        bool taken = replaces(later.values.at[lane], best.values.at[lane]);
        best.values.at[lane] = first || taken ? later.values.at[lane] : best.values.at[lane];
        best.places[lane] = first || taken ? later.places[lane] : best.places[lane];
    }
}

Winners read_tap(uint row_start, uint row_place, uint kw) {
    Winners tap;
    tap.values = load_lanes(x, row_start + kw * DILATION_W * INTERLEAVED);
    UNROLLED(lane, LANES) tap.places[lane] = row_place + kw * PLACE_STEPS.x;
    return tap;
}

// A tap in the padding reads its nearest neighbour again. That changes nothing, and needs no branch.
Winners search_row(uint row_start, uint row_place, uint begin, uint end) {
    Winners best = read_tap(row_start, row_place, begin);
    for (uint kw = 1; kw < KW; ++kw)
        offer(best, read_tap(row_start, row_place, min(begin + kw, end - 1)), false);
    return best;
}

void store_indices(uint first_output, uint image, uint channel, uint origin_place, Winners best) {
    if (CHANNELS_FIRST == 1) channel = peel(image, C);
    const uint run = LANES > 4 ? 4 : LANES;
    UNROLLED(piece, LANES / run) {
        uvec4 bits;
        UNROLLED(i, run) {
            uint lane = piece * run + i;
            bits[i] = index_of(image, channel + lane, origin_place + best.places[lane]);
        }
        store_piece(indices, first_output / run + piece, run * 4, bits);
    }
}

void main() {
    uint image = invocation_number(), channel = peel(image, INTERLEAVED / LANES) * LANES;
    uvec3 corner = peel_patch(image, uvec3(1, ROWS, 1)), origin = window_origin(corner);
    if (image >= IMAGES || corner.y >= OH) return;

    uvec3 begin = taps_before(origin, uvec3(0)), end = taps_before(origin, INPUT_SIZE);
    Winners best[ROWS];
    bool empty[ROWS];
    UNROLLED(i, ROWS) {
        empty[i] = true;
        best[i].values = splat(Value(0));
    }
    for (uint kd = 0; kd < KD; ++kd) {
        for (uint row = 0; row < (ROWS - 1) * STRIDE_H + KH; ++row) {
            uvec3 position = origin + uvec3(0, row, kd) * DILATION;
            if (position.y >= H || position.z >= D) continue;
            uint row_start = (image * INPUT_PIXELS + input_pixel(position)) * INTERLEAVED + channel;
            Winners winners = search_row(row_start, kd * PLACE_STEPS.z + row * PLACE_STEPS.y, begin.x, end.x);
            UNROLLED(i, ROWS) {
                // On an H100, an `if` around the rest takes up to 8% longer.
                if (row - i * STRIDE_H >= KH) continue;
                offer(best[i], winners, empty[i]);
                empty[i] = false;
            }
        }
    }

    UNROLLED(i, ROWS) {
        uvec3 position = corner + uvec3(0, i * DILATION_H, 0);
        if (position.y < OH) {
            uint first_output = (image * OUTPUT_PIXELS + output_pixel(position)) * INTERLEAVED + channel;
            store_lanes(y, first_output, best[i].values);
            uint origin_place = INDEX_BY_TAP == 1 ? -(i * STRIDE_H * KW) : input_pixel(origin);
            if (WITH_INDICES == 1) store_indices(first_output, image, channel, origin_place, best[i]);
        }
    }
}
