#version 460
// Depthwise convolution, and that of small groups. An invocation computes LANES filters for a patch of
// outputs, and uses each row of a channels-last x for all of them while it is in registers.
// The weights are packed as [tap][channel of the group][filter].

#include "common/prelude.glsl"
#include "conv/conv.glsl"
#include "conv/epilogue.glsl"
#include "common/patches.glsl"

layout(constant_id = 66) const uint ROWS = 1;  // of the patch
layout(constant_id = 67) const uint COLUMNS = 1;
layout(constant_id = 68) const uint ROW_TAPS = 1;  // KW and STRIDE_W, which shape the registers
layout(constant_id = 69) const uint ROW_STRIDE = 1;
layout(constant_id = 70) const bool DEPTHWISE = true;  // a lane is a group; otherwise all lanes share one
layout(constant_id = 71) const bool UNROLL_ROWS = false;

const uint CELLS = (COLUMNS - 1) * ROW_STRIDE + ROW_TAPS;

Lanes cells[CELLS];
Lanes sums[ROWS * COLUMNS];

Lanes load_weights(uint tap, uint channel, uint first_filter) {
    uint first = (tap * GROUP_CHANNELS + channel) * K + first_filter;
    if (LANES == 1) return splat(ReadValues(w).at[first]);
    Lanes weights;
    UNROLLED(quad, LANES / 4) {
        Quad values = ReadQuads(w).at[first / 4 + quad];
        UNROLLED(lane, 4) weights.at[quad * 4 + lane] = values[lane];
    }
    return weights;
}

void load_cells(uint image, uvec3 position, uint channel) {
    uint first = (image * INPUT_PIXELS + input_pixel(position)) * (C / LANES) + channel / LANES;
    UNROLLED(cell, CELLS) {
        uvec4 bits = uvec4(0);
        if (inside(position + uvec3(cell * DILATION_W, 0, 0))) {
            bits = load_piece(x, first + cell * DILATION_W * (C / LANES), LANES * BYTES(IN));
        }
        cells[cell] = unpack_lanes(bits);
    }
}

// Adds one row of taps to row i of the patch.
void accumulate(uint i, uint first_tap, uint channel, uint first_filter) {
    UNROLLED(kw, ROW_TAPS) {
        UNROLLED(source, DEPTHWISE ? 1 : LANES) {
            Lanes weights = load_weights(first_tap + kw, channel + source, first_filter);
            UNROLLED(j, COLUMNS) {
                UNROLLED(lane, LANES) {
                    Value cell = cells[j * ROW_STRIDE + kw].at[DEPTHWISE ? lane : source];
                    sums[i * COLUMNS + j].at[lane] = multiply_add(cell, weights.at[lane], sums[i * COLUMNS + j].at[lane]);
                }
            }
        }
    }
}

void do_row(uint image, uvec3 origin, uint row, uint kd, uint first_channel, uint channel, uint first_filter) {
    load_cells(image, origin + uvec3(0, row, kd) * DILATION, first_channel + channel);
    UNROLLED(i, ROWS) {
        uint kh = row - i * STRIDE_H;
        if (kh < KH) accumulate(i, (kd * KH + kh) * ROW_TAPS, channel, first_filter);
    }
}

void main() {
    uint image = invocation_number(), first_filter = peel(image, K / LANES) * LANES;
    uvec3 corner = peel_patch(image, uvec3(COLUMNS, ROWS, 1)), origin = window_origin(corner);
    if (image >= N) return;
    uint first_channel = DEPTHWISE ? first_filter : first_filter / GROUP_FILTERS * GROUP_CHANNELS;

    UNROLLED(i, ROWS * COLUMNS) sums[i] = splat(Value(0));
    for (uint kd = 0; kd < KD; ++kd) {
        for (uint channel = 0; channel < (DEPTHWISE ? 1 : GROUP_CHANNELS); channel += LANES) {
            if (UNROLL_ROWS) {
                UNROLLED(row, (ROWS - 1) * STRIDE_H + KH) do_row(image, origin, row, kd, first_channel, channel, first_filter);
            } else {
                [[dont_unroll]] for (uint row = 0; row < (ROWS - 1) * STRIDE_H + KH; ++row) do_row(image, origin, row, kd, first_channel, channel, first_filter);
            }
        }
    }

    Filters filters = filters_at(first_filter, int(LANES), true);
    UNROLLED(i, ROWS) {
        UNROLLED(j, COLUMNS) {
            uvec3 position = corner + uvec3(j, i, 0) * DILATION;
            if (all(lessThan(position, OUTPUT_SIZE))) {
                emit(filters, true, image * OUTPUT_PIXELS + output_pixel(position), sums[i * COLUMNS + j]);
            }
        }
    }
}
