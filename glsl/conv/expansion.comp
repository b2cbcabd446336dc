#version 460
// A 1x1 conv on NVIDIA's matrix units, and a depthwise conv of its result, which never leaves the registers.
// The window's sizes are those of the depthwise conv, so C counts the hidden channels.
//
// The images lie side by side on one canvas, with the padding between them. A subgroup walks down a strip
// of that canvas for ROWS rows of outputs. Invocation 4 * g + t has the g-th LANES channels in the t-th
// quarter of the strip, and borrows from its neighbours the cells that its windows reach on the right.

#extension GL_KHR_shader_subgroup_shuffle : require
#define ORDERED_LOADS
#define HAS_INT64
#include "common/prelude.glsl"
#include "common/mma.glsl"
#include "common/lanes.glsl"
#include "common/window.glsl"
#include "conv/activation.glsl"

layout(push_constant) uniform Arguments {
    Buffer x, w1, w2, bias1, bias2, y;
    vec2 parameters1, parameters2;
    uint first_workgroup;
};

SIZE(21, X_CHANNELS);
SIZE(22, SPACING);  // of the images on the canvas, in strides
SIZE(23, ACTIVATION1);
SIZE(24, ACTIVATION2);
SIZE(25, BIAS1_BYTES);  // of an element, or 0 if there is none
SIZE(26, BIAS2_BYTES);
SIZE(27, ROWS);

// KH, KW, STRIDE_H and STRIDE_W, which shape the registers.
layout(constant_id = 66) const uint TAPS_H = 3;
layout(constant_id = 67) const uint TAPS_W = 3;
layout(constant_id = 68) const uint ROW_STRIDE = 1;
layout(constant_id = 69) const uint COLUMN_STRIDE = 1;
layout(constant_id = 70) const uint SLICES = 1;  // of 16 channels, in x
layout(constant_id = 71) const uint SPANS = 1;   // of 16 cells, in a row of the strip
layout(constant_id = 72) const uint AHEAD = 1;   // rows of x on their way

const uint PAIRS = (SLICES + 1) / 2, FRAGMENTS = (LANES + 1) / 2, PLANE_TAPS = TAPS_H * TAPS_W;
const uint PENDING = (TAPS_H + ROW_STRIDE - 1) / ROW_STRIDE;  // rows of outputs that a row of x may meet
const uint OWN_CELLS = 4 * SPANS, OWN_PLACES = OWN_CELLS / COLUMN_STRIDE;
const uint READ_CELLS = (OWN_PLACES - 1) * COLUMN_STRIDE + TAPS_W;
const uint STRIP_PLACES = (4 * OWN_CELLS - TAPS_W) / COLUMN_STRIDE + 1;  // windows that lie within it

uint g = gl_SubgroupInvocationID / 4, t = gl_SubgroupInvocationID % 4;
uint PIXEL_BYTES = X_CHANNELS * BYTES(IN);

WeightFragment filters[2 * PAIRS][FRAGMENTS];
Lanes taps[PLANE_TAPS], biases1, biases2;
uvec4 fetched[AHEAD][2 * SPANS][PAIRS];
uint cells[READ_CELLS > OWN_CELLS ? READ_CELLS : OWN_CELLS][FRAGMENTS];  // a word has two channels
Lanes sums[PENDING][OWN_PLACES];

// In bytes from the start of a row: the pixels that this invocation gives to the fragments, and its outputs.
uint sources[2 * SPANS], targets[OWN_PLACES];
uint top;               // the row of x where the first windows start. Other rows count from it
uint masks[OWN_CELLS];  // 0 for padding
bool is_output[OWN_PLACES];

// This invocation's channels of two slices, from a row of w1 or a pixel of x. A last slice may be alone.
uvec4 load_pair(Buffer source, uint start, uint pair) {
    uint run = 2 * pair + 1 < SLICES ? 8 : 4;
    bool is_whole = 32 * pair + 4 * run <= X_CHANNELS, exists = 32 * pair + run * t < X_CHANNELS;
    Buffer own = Buffer(moved(source, start + run * t * BYTES(IN)));
    uvec4 bits = uvec4(0);
    if (is_whole || exists) bits = load_piece(own, 32 * pair / run, run * BYTES(IN));
    return bits;
}

uvec2 slice_of(uvec4 pair, uint slice) { return slice % 2 == 0 ? pair.xy : pair.zw; }

void load_weights(uint channel) {
    UNROLLED(n, PAIRS * FRAGMENTS) {
        uint j = n, pair = peel(j, PAIRS);
        uvec4 one = load_pair(w1, (channel + 2 * j) * PIXEL_BYTES, pair);
        uvec4 other = load_pair(w1, (channel + 2 * j + 1) * PIXEL_BYTES, pair);
        UNROLLED(which, 2)
            filters[2 * pair + which][j] =
                weight_fragment(uvec4(slice_of(one, which), slice_of(other, which)).xzyw);
    }
    Buffer own_taps = Buffer(moved(w2, channel * PLANE_TAPS * BYTES(IN)));
    UNROLLED(word, FRAGMENTS * PLANE_TAPS) {
        uvec4 bits = load_piece(own_taps, word, 4);
        UNROLLED(which, 2) {
            uint lane = 2 * word + which, tap = peel(lane, PLANE_TAPS);
            taps[tap].at[lane] = unpack(bits, which);
        }
    }
    UNROLLED(lane, LANES) {
        biases1.at[lane] = load_parameter(bias1, channel + lane, BIAS1_BYTES);
        biases2.at[lane] = load_parameter(bias2, channel + lane, BIAS2_BYTES);
    }
}

// The column and the image of a cell of the canvas. In the padding, the column is W or more.
uvec2 cell_at(uint cell) {
    uint image = N == 1 ? 0 : min(cell / (SPACING * COLUMN_STRIDE), N - 1);
    return uvec2(cell - image * SPACING * COLUMN_STRIDE - PAD_W, image);
}

void locate(uint first_place, uint channel, bool writes) {
    uint first_cell = first_place * COLUMN_STRIDE;
    // In this order, the four sums that an invocation gets from a fragment are neighbouring cells.
    UNROLLED(n, 2 * SPANS) {
        uvec2 at = cell_at(first_cell + g / 2 * OWN_CELLS + 2 * n + g % 2);
        sources[n] = (at.y * INPUT_PIXELS + min(at.x, W - 1)) * PIXEL_BYTES;
    }
    UNROLLED(n, OWN_CELLS) masks[n] = cell_at(first_cell + t * OWN_CELLS + n).x < W ? ~0u : 0;
    UNROLLED(n, OWN_PLACES) {
        uint place = t * OWN_PLACES + n, image = first_place + place, column = peel(image, SPACING);
        bool is_whole = 3 * OWN_PLACES + n < STRIP_PLACES || place < STRIP_PLACES;
        is_output[n] = all(bvec4(writes, is_whole, column < OW, image < N));
        targets[n] = ((image * OUTPUT_PIXELS + column) * C + channel) * BYTES(OUT);
    }
}

// Into the last slot. In place of a row of padding, it fetches the last row. In a loop, to fetch past the
// end costs less than a branch.
void fetch(uint row) {
    Buffer source = Buffer(moved(x, min(top + row, H - 1) * W * PIXEL_BYTES));
    bool is_wanted = ROWS > 1 || row < TAPS_H;
    UNROLLED(n, 2 * SPANS) {
        UNROLLED(pair, PAIRS) {
            UNROLLED(slot, AHEAD - 1) fetched[slot][n][pair] = fetched[slot + 1][n][pair];
            fetched[AHEAD - 1][n][pair] = is_wanted ? load_pair(source, sources[n], pair) : uvec4(0);
        }
    }
}

// Makes a row of hidden cells from the first slot.
void expand(uint row) {
    uint row_mask = top + row < H ? ~0u : 0;
    UNROLLED(n, SPANS * FRAGMENTS) {
        uint span = n / FRAGMENTS, j = n % FRAGMENTS;
        SumFragment hidden;
        UNROLLED(element, 8) hidden[element] = biases1.at[2 * j + element / 4];
        UNROLLED(slice, SLICES) {
            InputFragment inputs = input_fragment(slice_of(fetched[0][2 * span][slice / 2], slice),
                                                  slice_of(fetched[0][2 * span + 1][slice / 2], slice));
            hidden = coopMatMulAdd(filters[slice][j], inputs, hidden);
        }
        UNROLLED(i, 4) {
            uint pair = pack_pair(vec2(activate(ACTIVATION1, parameters1, sums_of(hidden, 0)[i]),
                                       activate(ACTIVATION1, parameters1, sums_of(hidden, 1)[i])));
            cells[4 * span + i][j] = pair & masks[4 * span + i] & row_mask;
        }
    }
    UNROLLED(n, (cells.length() - OWN_CELLS) * FRAGMENTS) {
        uint cell = OWN_CELLS + n / FRAGMENTS, owner = 4 * g + (t + cell / OWN_CELLS) % 4;
        cells[cell][n % FRAGMENTS] = subgroupShuffle(cells[cell % OWN_CELLS][n % FRAGMENTS], owner);
    }
}

// Adds that row to the pending rows of outputs. To the oldest of them, it is this row of the window.
void add_row(uint oldest_tap) {
    UNROLLED(i, PENDING) {
        uint kh = oldest_tap - i * ROW_STRIDE;
        UNROLLED(n, TAPS_W * OWN_PLACES) {
            uint kw = n / OWN_PLACES, place = n % OWN_PLACES;
            UNROLLED(lane, LANES) {
                float cell = unpack(uvec4(cells[place * COLUMN_STRIDE + kw][lane / 2]), lane % 2);
                float tap = taps[min(kh, TAPS_H - 1) * TAPS_W + kw].at[lane];
                precise float sum = fma(cell, tap, sums[i][place].at[lane]);
                if (kh < TAPS_H) sums[i][place].at[lane] = sum;
            }
        }
    }
}

// Starts a new row of outputs, and finishes the sums of the oldest, which is the given one.
void take_turn(uint output_row) {
    UNROLLED(place, OWN_PLACES) {
        UNROLLED(i, PENDING - 1) sums[i][place] = sums[i + 1][place];
        sums[PENDING - 1][place] = biases2;
    }
    UNROLLED(n, ROW_STRIDE) {
        uint kh = TAPS_H - ROW_STRIDE + n, row = output_row * ROW_STRIDE + kh;
        if (ROWS == 1) subgroupBarrier();  // no load can be put off past it
        expand(row);
        fetch(row + AHEAD);
        add_row(kh);
    }
}

void deliver(uint output_row) {
    Buffer target = Buffer(moved(y, output_row * OW * C * BYTES(OUT)));
    UNROLLED(place, OWN_PLACES) {
        Lanes own = sums[0][place];
        UNROLLED(lane, LANES) own.at[lane] = activate(ACTIVATION2, parameters2, own.at[lane]);
        if (is_output[place]) store_lanes(Buffer(moved(target, targets[place])), 0, own);
    }
}

void main() {
    uint band = workgroup_number() * (THREADS / 32) + gl_SubgroupID, bands = ceil_div(OH, ROWS);
    uint channel = (peel(band, ceil_div(C, 8 * LANES)) * 8 + g) * LANES;
    uint strip = peel(band, ceil_div((N - 1) * SPACING + OW, STRIP_PLACES));
    uint first_row = min(band, bands - 1) * ROWS, done = 0;
    load_weights(min(channel, C - LANES));
    locate(strip * STRIP_PLACES, channel, band < bands && channel < C);
    top = first_row * ROW_STRIDE - PAD_H;
    UNROLLED(n, AHEAD) fetch(n + TAPS_H - PENDING * ROW_STRIDE);
    // These turns finish rows above the first. A compiler drops all that only they need.
    UNROLLED(n, PENDING - 1) take_turn(n - (PENDING - 1));
    ROLLED do {
        take_turn(done);
        deliver(first_row + done);
    }
    while (++done < ROWS && first_row + done < OH);
}
