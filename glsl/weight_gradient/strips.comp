#version 460
// The product for a 3x3 window at stride 1, on NVIDIA's matrix units and with no shared memory in its loop.
// A subgroup keeps the sums of 16 channels at all 9 taps, and walks down strips of ROWS rows. The 16 products
// of a fragment are 16 columns of a strip, from however many images, so one row of x serves three of dy.

#define ORDERED_LOADS
#include "common/prelude.glsl"
#include "common/mma.glsl"
#include "weight_gradient/gradient.glsl"
#include "common/patches.glsl"

SIZE(32, BUNDLE_FILTERS);

layout(constant_id = 70) const uint TILE_FILTERS = 64;
layout(constant_id = 71) const uint TILE_CHANNELS = 32;
layout(constant_id = 72) const uint OWN_FILTERS = 32;  // of one subgroup
layout(constant_id = 74) const uint PARTS = 2;         // subgroups that take a tile's strips in turns
layout(constant_id = 75) const uint ROWS = 7;
layout(constant_id = 76) const uint LEAST_ROWS = 7;     // that any strip has
layout(constant_id = 77) const uint COLUMN_RUN = 4;     // neighbours among an invocation's four columns
layout(constant_id = 78) const uint AHEAD = 2;          // rows of x on their way
layout(constant_id = 79) const bool WRITES_DW = false;  // else `partial`
// A barrier after each row's loads keeps them from being put off. Written with no condition, it is 10%
// slower.
layout(constant_id = 80) const uint PINS_LOADS = 1;

const uint FRAGMENTS = OWN_FILTERS / 16, FILTER_RUN = OWN_FILTERS / 8;
const uint ACROSS = TILE_CHANNELS / 16, OWNERS = ACROSS * (TILE_FILTERS / OWN_FILTERS);  // subgroups
const uint RUNS = 4 / COLUMN_RUN, CELLS = COLUMN_RUN + 2;                                // of x, under a run
const uint INPUT_ROWS = ROWS + 2;

uint g = gl_SubgroupInvocationID / 4, t = gl_SubgroupInvocationID % 4;
uint part = gl_SubgroupID / OWNERS;
uint ROW_STRIPS = ceil_div(N * OW, 16), STRIPS = OD * patch_counts(uvec3(1, ROWS, 1)).y * ROW_STRIPS;
uint X_CHANNELS = BUNDLES * BUNDLE_CHANNELS, DY_CHANNELS = BUNDLES * BUNDLE_FILTERS;

// What a subgroup sums.
struct Task {
    uint split, bundle, depth_tap, first_filter, first_channel;
};

struct Strip {
    uvec2 x[RUNS], dy[RUNS];  // where the invocation's runs of columns start
    uint present;             // a bit for each cell of each run, and then one for each run's outputs
    uint top, rows;           // of x; of dy
};

Strip strip;
// A word has two channels of one column, where a fragment wants two columns of one channel.
uint fetched_x[INPUT_ROWS][RUNS * CELLS];
uvec2 fetched_dy[ROWS][4];
InputFragment inputs[3];
WeightFragment gradients[ROWS][FRAGMENTS];
SumFragment sums[9 * FRAGMENTS];  // [tap][fragment]

// An invocation whose piece lies past the last filter or channel repeats that one. Its sums are never read.
void locate(Task task, uint number) {
    uint first_column = peel(number, ROW_STRIPS) * 16 + t * 4;
    number *= OW;
    uvec3 corner = peel_patch(number, uvec3(1, ROWS, 1));
    uint filter_number =
        task.bundle * BUNDLE_FILTERS + min(task.first_filter + g * FILTER_RUN, BUNDLE_FILTERS - FILTER_RUN);
    uint channel = task.bundle * BUNDLE_CHANNELS + min(task.first_channel + g * 2, BUNDLE_CHANNELS - 2);
    strip.top = window_origin(corner).y;
    strip.rows = corner.y < OH ? ceil_div(OH - corner.y, DILATION_H) : 0;
    strip.present = 0;
    UNROLLED(run, RUNS) {
        uint image = first_column + run * COLUMN_RUN;
        corner.x = peel(image, OW);
        uvec3 origin = window_origin(corner) + uvec3(0, 0, task.depth_tap * DILATION_D);
        bool exists = N * OW % 16 == 0 || image < N;
        uint x_pixel = image * INPUT_PIXELS + input_pixel(origin);
        uint dy_pixel = image * OUTPUT_PIXELS + output_pixel(corner);
        strip.x[run] = moved(x, 2 * int(x_pixel * X_CHANNELS + channel));
        strip.dy[run] = moved(dy, 2 * int(dy_pixel * DY_CHANNELS + filter_number));
        UNROLLED(cell, CELLS) {
            bool in_row = origin.x + cell * DILATION_W < W, in_volume = origin.z < D;
            strip.present |= uint(exists && in_row && in_volume) << run * CELLS + cell;
        }
        strip.present |= uint(exists) << RUNS * CELLS + run;
    }
}

// A row of x, and the row of dy whose window starts there.
void fetch(uint row) {
    uint present = strip.top + row * DILATION_H < H ? strip.present : 0, i = min(row, ROWS - 1);
    UNROLLED(n, RUNS * CELLS) {
        uint word = (row * DILATION_H * W + n % CELLS * DILATION_W) * (X_CHANNELS / 2);
        fetched_x[row][n] = piece_or_zeros((present & 1u << n) != 0, Buffer(strip.x[n / CELLS]), word, 2).x;
    }
    UNROLLED(column, 4) {
        uint run = column / COLUMN_RUN;
        uint piece = (i * DILATION_H * OW + column % COLUMN_RUN) * (DY_CHANNELS / FILTER_RUN);
        bool in_strip = i < LEAST_ROWS || i < strip.rows;
        bool in_batch = N * OW % 16 == 0 || (strip.present & 1u << RUNS * CELLS + run) != 0;
        if (row == i)
            fetched_dy[i][column] =
                piece_or_zeros(in_strip && in_batch, Buffer(strip.dy[run]), piece, FILTER_RUN).xy;
    }
}

InputFragment inputs_at(uint row, uint tap) {
    InputFragment inputs;
    UNROLLED(element, 8) {
        uint column = element % 4, cell = column / COLUMN_RUN * CELLS + column % COLUMN_RUN + tap;
        inputs[element] = operand_in(fetched_x[row][cell], element / 4);
    }
    return inputs;
}

// Makes fragments of what was fetched with a row of x.
void arrange(uint row) {
    uint i = min(row, ROWS - 1);
    UNROLLED(tap, 3) inputs[tap] = inputs_at(row, tap);
    UNROLLED(n, FRAGMENTS * 8) {
        if (row == i) gradients[i][n / 8][n % 8] = operand_in(fetched_dy[i][n % 4][n / 8], n / 4 % 2);
    }
}

// A row past the end of dy is left out, since its zeros must not meet an infinity.
void multiply(uint row, uint rows) {
    UNROLLED(kh, 3) {
        uint i = min(row - kh, ROWS - 1);
        UNROLLED(n, 3 * FRAGMENTS) {
            uint sum = kh * 3 * FRAGMENTS + n;
            if (row == i + kh && (i < LEAST_ROWS || i < rows))
                sums[sum] = coopMatMulAdd(gradients[i][n % FRAGMENTS], inputs[n / FRAGMENTS], sums[sum]);
        }
    }
}

void sum_strips(Task task) {
    uint first = task.split * PARTS + part, turn = SPLITS * PARTS;
    locate(task, min(first, STRIPS - 1));
    UNROLLED(row, AHEAD) fetch(row);
    ROLLED for (uint number = first; number < STRIPS; number += turn) {
        uint rows = strip.rows;
        UNROLLED(row, INPUT_ROWS) {
            if (row + AHEAD == INPUT_ROWS) locate(task, number + turn < STRIPS ? number + turn : number);
            arrange(row);
            fetch((row + AHEAD) % INPUT_ROWS);
            if (PINS_LOADS == 1) subgroupBarrier();
            multiply(row, rows);
        }
    }
}

// The parts are added by way of shared memory, 9 sheets at a time. A sheet has a quad from each invocation:
// four channels of one filter at one tap.
shared vec4 quads[PARTS * OWNERS * 9 * 32];

void deliver(Task task, uint first_sheet, uint sheet) {
    uint first = (gl_SubgroupID % OWNERS * 9 + sheet) * 32 + gl_SubgroupInvocationID;
    precise vec4 total = quads[first];
    UNROLLED(other, PARTS - 1) total += quads[first + (other + 1) * OWNERS * 9 * 32];

    uint tap = first_sheet + sheet,
         filter_number = task.first_filter + g * FILTER_RUN + peel(tap, FILTER_RUN);
    uint channel = task.first_channel + t * 4;
    tap += task.depth_tap * 9;
    if (filter_number >= BUNDLE_FILTERS || channel >= BUNDLE_CHANNELS) return;
    if (WRITES_DW) {
        uint index = weight_index(task.bundle * BUNDLE_FILTERS + filter_number, tap, channel);
        Write8(dw).at[index / 4] = uvec2(pack_pair(total.xy), pack_pair(total.zw));
    } else {
        uint index = partial_index(task.split, task.bundle, filter_number, tap * BUNDLE_CHANNELS + channel);
        WriteQuads(partial).at[index / 4] = total;
    }
}

// Only constants may index the totals, so each round takes the first sheets, and moves the others up.
void deliver_sums(Task task) {
    const uint SHEETS = 9 * FILTER_RUN;
    vec4 totals[SHEETS];
    UNROLLED(i, 9 * FRAGMENTS) {
        UNROLLED(which, 2) totals[2 * i + which] = sums_of(sums[i], which).xzyw;
    }
    ROLLED for (uint first_sheet = 0; first_sheet < SHEETS; first_sheet += 9) {
        UNROLLED(sheet, 9) quads[(gl_SubgroupID * 9 + sheet) * 32 + gl_SubgroupInvocationID] = totals[sheet];
        UNROLLED(sheet, SHEETS - 9) totals[sheet] = totals[sheet + 9];
        barrier();
        UNROLLED(turn, ceil_div(9, PARTS)) {
            if (turn * PARTS + part < 9) deliver(task, first_sheet, turn * PARTS + part);
        }
        barrier();
    }
}

void main() {
    Task task;
    task.split = workgroup_number();
    task.first_channel = peel(task.split, ceil_div(BUNDLE_CHANNELS, TILE_CHANNELS)) * TILE_CHANNELS;
    task.first_filter = peel(task.split, ceil_div(BUNDLE_FILTERS, TILE_FILTERS)) * TILE_FILTERS;
    task.bundle = peel(task.split, BUNDLES);
    task.depth_tap = peel(task.split, KD);
    if (task.split >= SPLITS) return;

    task.first_channel += gl_SubgroupID % ACROSS * 16;
    task.first_filter += gl_SubgroupID % OWNERS / ACROSS * OWN_FILTERS;
    UNROLLED(i, 9 * FRAGMENTS) sums[i] = SumFragment(0.0);
    sum_strips(task);
    deliver_sums(task);
}
