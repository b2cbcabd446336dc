#version 460
// Depthwise convolution, and that of small groups or few filters. An invocation computes LANES filters for a
// patch of outputs, and uses each row of a channels-last x for all of them while it is in registers. The
// weights are packed as [tap][channel of the group][filter].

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
layout(constant_id = 72) const uint SHARERS = 1;      // invocations that take a patch's channels in turns
layout(constant_id = 73) const uint OWN_FILTERS = 4;  // LANES, unless there are fewer in all
layout(constant_id = 74) const bool IS_WHOLE = true;  // whether LANES divides the filters

SIZE(36, PADDED_FILTERS);

const uint CELLS = (COLUMNS - 1) * ROW_STRIDE + ROW_TAPS;

Lanes cells[CELLS];
Lanes sums[ROWS][COLUMNS];
shared Value parts[SHARERS > 1 ? COLUMNS * OWN_FILTERS * THREADS : 1];  // [column][filter][invocation]

// They are packed in the type of the sums, so that 8 of them are two pieces.
Lanes load_weights(uint tap, uint channel, uint first_filter) {
    const uint run = LANES > 4 ? 4 : LANES;
    uint first = ((tap * GROUP_CHANNELS + channel) * PADDED_FILTERS + first_filter) / run;
    Lanes weights;
    UNROLLED(piece, LANES / run) {
        uvec4 bits = load_piece(w, first + piece, run * 4);
        UNROLLED(lane, run) weights.at[piece * run + lane] = from_bits(bits[lane]);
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
                UNROLLED(lane, OWN_FILTERS) {
                    Value cell = cells[j * ROW_STRIDE + kw].at[DEPTHWISE ? lane : source];
                    sums[i][j].at[lane] = multiply_add(cell, weights.at[lane], sums[i][j].at[lane]);
                }
            }
        }
    }
}

struct Patch {
    uint image, first_filter, first_channel;
    uvec3 origin;  // of its first window
};

// Adds one row of inputs, in LANES channels of the group, to each row of the patch whose window holds it.
void add_row(Patch own, uint kd, uint row, uint channel) {
    load_cells(own.image, own.origin + uvec3(0, row, kd) * DILATION, own.first_channel + channel);
    UNROLLED(i, ROWS) {
        uint kh = row - i * STRIDE_H;
        if (kh < KH) accumulate(i, (kd * KH + kh) * ROW_TAPS, channel, own.first_filter);
    }
}

// Leaves in each sharer the whole sums of one column of row i, and gives them.
Lanes add_parts(uint i, uint sharer) {
    uint thread = gl_LocalInvocationID.x;
    barrier();
    UNROLLED(row, ROWS) {  // only constants may index the sums
        UNROLLED(value, COLUMNS * OWN_FILTERS) {
            if (row == i)
                parts[value * THREADS + thread] = sums[row][value / OWN_FILTERS].at[value % OWN_FILTERS];
        }
    }
    barrier();
    precise Lanes totals = splat(Value(0));
    UNROLLED(lane, OWN_FILTERS) {
        uint first = (sharer % COLUMNS * OWN_FILTERS + lane) * THREADS + thread - sharer;
        // Each starts at its own part, so that all read different banks.
        UNROLLED(other, SHARERS) totals.at[lane] += parts[first + (sharer + other) % SHARERS];
    }
    return totals;
}

void deliver(Filters filters, uint image, uvec3 position, Lanes totals) {
    if (all(lessThan(position, OUTPUT_SIZE))) {
        emit(filters, IS_WHOLE, image * OUTPUT_PIXELS + output_pixel(position), totals);
    }
}

void main() {
    uint image = invocation_number(), sharer = peel(image, SHARERS);
    uint first_filter = peel(image, PADDED_FILTERS / LANES) * LANES;
    uvec3 corner = peel_patch(image, uvec3(COLUMNS, ROWS, 1));
    if (SHARERS == 1 && image >= N) return;
    uint first_channel = DEPTHWISE ? first_filter : first_filter / GROUP_FILTERS * GROUP_CHANNELS;
    Patch own =
        Patch(SHARERS == 1 ? image : min(image, N - 1), first_filter, first_channel, window_origin(corner));

    UNROLLED(i, ROWS) {
        UNROLLED(j, COLUMNS) sums[i][j] = splat(Value(0));
    }
    uint input_rows = (ROWS - 1) * STRIDE_H + KH;
    for (uint kd = 0; kd < KD; ++kd) {
        for (uint channel = sharer * LANES; channel < (DEPTHWISE ? 1 : GROUP_CHANNELS);
             channel += SHARERS * LANES) {
            if (UNROLL_ROWS) {
                UNROLLED(row, input_rows) add_row(own, kd, row, channel);
            } else {
                ROLLED for (uint row = 0; row < input_rows; ++row) add_row(own, kd, row, channel);
            }
        }
    }

    Filters filters = filters_at(first_filter, int(IS_WHOLE ? LANES : K - first_filter), IS_WHOLE);
    if (SHARERS > 1) {
        for (uint i = 0; i < ROWS; ++i) {
            Lanes totals = add_parts(i, sharer);
            if (sharer < COLUMNS && image < N)
                deliver(filters, image, corner + uvec3(sharer, i, 0) * DILATION, totals);
        }
        return;
    }
    UNROLLED(i, ROWS) {
        UNROLLED(j, COLUMNS) deliver(filters, image, corner + uvec3(j, i, 0) * DILATION, sums[i][j]);
    }
}
