#version 460
// The gradient of a depthwise conv. An invocation keeps the sums of TAP_ROWS rows of taps for LANES channels,
// and walks over patches of dy. A workgroup is ACROSS runs of channels by DOWN walkers, whose sums it adds.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "weight_gradient/gradient.glsl"
#include "common/patches.glsl"

SIZE(32, ACROSS);

layout(constant_id = 66) const uint ROWS = 1;  // of the patch
layout(constant_id = 67) const uint COLUMNS = 1;
// KW, and the strides within a patch, which shape the registers.
layout(constant_id = 68) const uint ROW_TAPS = 1;
layout(constant_id = 69) const uint ROW_STRIDE = 1;
layout(constant_id = 70) const uint COLUMN_STRIDE = 1;
layout(constant_id = 71) const uint TAP_ROWS = 1;

const uint CELLS = (COLUMNS - 1) * ROW_STRIDE + ROW_TAPS, CELL_ROWS = (ROWS - 1) * COLUMN_STRIDE + TAP_ROWS;
const uvec3 PATCH = uvec3(COLUMNS, ROWS, 1);

uint DOWN = THREADS / ACROSS, RUNS = C / LANES;
bool WHOLE_PATCHES = OUTPUT_SIZE % (PATCH * DILATION) == uvec3(0);

shared float walker_sums[ROW_TAPS * THREADS * LANES];

Lanes sums[TAP_ROWS][ROW_TAPS];

Lanes lanes_or_zeros(bool exists, Buffer source, uint index) {
    return unpack_lanes(piece_or_zeros(exists, source, index, LANES));
}

void accumulate(uint kh, Lanes cells[CELLS], uint first_cell, Lanes slope) {
    UNROLLED(kw, ROW_TAPS) {
        UNROLLED(lane, LANES)
            sums[kh][kw].at[lane] =
                multiply_add(cells[first_cell + kw].at[lane], slope.at[lane], sums[kh][kw].at[lane]);
    }
}

void add_patch(uint number, uint run, uint first_tap) {
    uint image = number;
    uvec3 corner = peel_patch(image, PATCH),
          origin = window_origin(corner) + tap_coordinates(first_tap) * DILATION;
    bool exists[ROWS][COLUMNS];
    Lanes slopes[ROWS][COLUMNS];
    uint first_slope = (image * OUTPUT_PIXELS + output_pixel(corner)) * RUNS + run;
    UNROLLED(i, ROWS) {
        UNROLLED(j, COLUMNS) {
            uvec3 offset = uvec3(j, i, 0) * DILATION;
            exists[i][j] = WHOLE_PATCHES || all(lessThan(corner + offset, OUTPUT_SIZE));
            slopes[i][j] = lanes_or_zeros(exists[i][j], dy, first_slope + output_pixel(offset) * RUNS);
        }
    }
    uint first_cell = (image * INPUT_PIXELS + input_pixel(origin)) * RUNS + run;
    UNROLLED(row, CELL_ROWS) {
        Lanes cells[CELLS];
        UNROLLED(cell, CELLS) {
            uvec3 offset = uvec3(cell, row, 0) * DILATION;
            cells[cell] =
                lanes_or_zeros(is_in_input(origin + offset), x, first_cell + input_pixel(offset) * RUNS);
        }
        UNROLLED(i, ROWS) {
            uint kh = row - i * COLUMN_STRIDE;
            UNROLLED(j, COLUMNS) {
                // An output past the edge is left out: zero times an infinite x would be NaN.
                if (kh < TAP_ROWS && exists[i][j]) accumulate(kh, cells, j * ROW_STRIDE, slopes[i][j]);
            }
        }
    }
}

// Adds one row of taps over the walkers. Registers are never indexed by a variable, so the row is searched
// for.
void deliver_row(uint row, uint split, uint first_tap, uint first_channel) {
    uint thread = gl_LocalInvocationID.x, channels = ACROSS * LANES;
    UNROLLED(tap, TAP_ROWS * ROW_TAPS) {
        uint kh = tap / ROW_TAPS, kw = tap % ROW_TAPS;
        if (kh == row) {
            UNROLLED(lane, LANES) walker_sums[(kw * THREADS + thread) * LANES + lane] = sums[kh][kw].at[lane];
        }
    }
    barrier();
    for (uint number = thread; number < ROW_TAPS * channels; number += THREADS) {
        uint kw = number, channel = peel(kw, channels);
        precise float sum = 0;
        for (uint walker = 0; walker < DOWN; ++walker)
            sum += walker_sums[kw * THREADS * LANES + walker * channels + channel];
        uint index = partial_index(split, 0, 0, (first_tap + kw) * C + first_channel + channel);
        if (first_channel + channel < C) partial.at[index] = floatBitsToUint(sum);
    }
    barrier();
}

void main() {
    uint split = workgroup_number(), first_run = peel(split, ceil_div(RUNS, ACROSS)) * ACROSS;
    uint first_tap = peel(split, TAPS / (TAP_ROWS * ROW_TAPS)) * TAP_ROWS * ROW_TAPS;
    if (split >= SPLITS) return;
    uint walker = gl_LocalInvocationID.x, run = first_run + peel(walker, ACROSS);

    UNROLLED(kh, TAP_ROWS) {
        UNROLLED(kw, ROW_TAPS) sums[kh][kw] = splat(0.0);
    }
    // All workgroups advance together, so that memory is read in one stream and shared rows are in the cache.
    uvec3 patches = patch_counts(PATCH);
    uint end = N * patches.x * patches.y * patches.z;
    if (walker < DOWN && run < RUNS) {
        ROLLED for (uint number = split * DOWN + walker; number < end; number += SPLITS * DOWN)
            add_patch(number, run, first_tap);
    }
    for (uint kh = 0; kh < TAP_ROWS; ++kh)
        deliver_row(kh, split, first_tap + kh * ROW_TAPS, first_run * LANES);
}
