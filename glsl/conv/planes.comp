#version 460
// Depthwise convolution, and that of small groups or few filters, on a channels-first x. An invocation
// computes FILTERS filters for ROWS rows of LANES neighbouring outputs, from whole pieces of x. The weights
// are packed as [tap][channel of the group][filter].

#include "common/prelude.glsl"
#include "conv/conv.glsl"
#include "conv/epilogue.glsl"
#include "common/patches.glsl"

layout(constant_id = 66) const uint ROWS = 1;
layout(constant_id = 67) const uint FILTERS = 1;
// KW, STRIDE_W, DILATION_W and PAD_W, which shape the registers.
layout(constant_id = 68) const uint ROW_TAPS = 1;
layout(constant_id = 69) const uint ROW_STRIDE = 1;
layout(constant_id = 70) const uint ROW_DILATION = 1;
layout(constant_id = 71) const uint ROW_PAD = 0;
layout(constant_id = 72) const bool UNROLL_ROWS = false;

// A row's first piece starts so many cells before its first window.
const uint SPARE = (LANES - ROW_PAD % LANES) % LANES;
const uint PIECES = (SPARE + (LANES - 1) * ROW_STRIDE + (ROW_TAPS - 1) * ROW_DILATION) / LANES + 1;
const uint FILTER_RUN = FILTERS % 4 == 0 ? 4 : 1;

Lanes cells[PIECES];
Lanes sums[ROWS][FILTERS];

void load_cells(uint plane, uvec3 position) {
    uint first = plane * (INPUT_PIXELS / LANES) + (position.z * H + position.y) * (W / LANES) +
                 uint(int(position.x) / int(LANES));
    UNROLLED(piece, PIECES) {
        uvec4 bits = uvec4(0);
        if (inside(position + uvec3(piece * LANES, 0, 0)))
            bits = load_piece(x, first + piece, LANES * BYTES(IN));
        cells[piece] = unpack_lanes(bits);
    }
}

// Adds one tap to row i of the patch.
void accumulate(uint i, uint kw, uint first_weight) {
    UNROLLED(run, FILTERS / FILTER_RUN) {
        uvec4 weights = load_piece(w, first_weight / FILTER_RUN + run, 4 * FILTER_RUN);
        UNROLLED(n, FILTER_RUN) {
            UNROLLED(lane, LANES) {
                uint cell = SPARE + lane * ROW_STRIDE + kw * ROW_DILATION, f = run * FILTER_RUN + n;
                sums[i][f].at[lane] = multiply_add(cells[cell / LANES].at[cell % LANES],
                                                   from_bits(weights[n]), sums[i][f].at[lane]);
            }
        }
    }
}

struct Patch {
    uint first_plane, first_filter;
    uvec3 origin;  // of its first piece
};

// Adds one row of inputs to each row of the patch whose window holds it.
void add_row(Patch own, uint kd, uint row, uint channel) {
    load_cells(own.first_plane + channel, own.origin + uvec3(0, row, kd) * DILATION);
    UNROLLED(i, ROWS) {
        uint kh = row - i * STRIDE_H;
        UNROLLED(kw, ROW_TAPS) {
            uint tap = (kd * KH + kh) * ROW_TAPS + kw;
            if (kh < KH) accumulate(i, kw, (tap * GROUP_CHANNELS + channel) * K + own.first_filter);
        }
    }
}

void main() {
    uint rest = invocation_number(), column = peel(rest, OW / LANES) * LANES;
    uint image = rest * OW + column;
    uvec3 corner = peel_patch(image, uvec3(1, ROWS, 1));
    uint first_filter = peel(image, K / FILTERS) * FILTERS;
    if (image >= N) return;
    uint first_plane = image * C + first_filter / GROUP_FILTERS * GROUP_CHANNELS;
    Patch own = Patch(first_plane, first_filter, window_origin(corner) - uvec3(SPARE, 0, 0));

    UNROLLED(i, ROWS) {
        UNROLLED(f, FILTERS) sums[i][f] = splat(Value(0));
    }
    uint input_rows = (ROWS - 1) * STRIDE_H + KH;
    for (uint channel = 0; channel < GROUP_CHANNELS; ++channel) {
        for (uint kd = 0; kd < KD; ++kd) {
            if (UNROLL_ROWS) {
                UNROLLED(row, input_rows) add_row(own, kd, row, channel);
            } else {
                ROLLED for (uint row = 0; row < input_rows; ++row) add_row(own, kd, row, channel);
            }
        }
    }

    UNROLLED(f, FILTERS) {
        Value own_bias = bias_of(first_filter + f);
        vec2 parameters = parameters_of(first_filter + f);
        uint first = (image * K + first_filter + f) * OUTPUT_PIXELS + output_pixel(corner);
        UNROLLED(i, ROWS) {
            if (corner.y + i * DILATION_H < OH)
                emit_pixels(own_bias, parameters, first, i * DILATION_H * OW, sums[i][f]);
        }
    }
}
