#version 460
// The product of taps.glsl with no shared memory in its loop: each subgroup fetches its own strips.

#define ORDERED_LOADS
#include "common/prelude.glsl"
#include "weight_gradient/taps.glsl"

layout(constant_id = 77) const uint COLUMN_RUN = 4;  // neighbours among an invocation's four columns
layout(constant_id = 78) const uint AHEAD = 2;       // rows of x on their way
// A barrier after each row's loads keeps them from being put off. Written with no condition, it is 10%
// slower.
layout(constant_id = 80) const uint PINS_LOADS = 1;

const uint RUNS = 4 / COLUMN_RUN, CELLS = COLUMN_RUN + 2;  // of x, under a run
const uint INPUT_ROWS = ROWS + 2;

uint ROW_STRIPS = ceil_div(N * OW, 16), STRIPS = OD * patch_counts(uvec3(1, ROWS, 1)).y * ROW_STRIPS;

struct Strip {
    uvec2 x[RUNS], dy[RUNS];  // where the invocation's runs of columns start
    uint present;             // a bit for each cell of each run, and then one for each run's outputs
    uint top, rows;           // of x; of dy
};

Strip strip;
// A word has two channels of one column, where a fragment wants two columns of one channel.
uint fetched_x[INPUT_ROWS][RUNS * CELLS];
uvec2 fetched_dy[ROWS][4];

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

void sum_pixels(Task task) {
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

uvec2 put_in_order(uint n, inout vec4 total) {
    total = total.xzyw;
    return uvec2(g * FILTER_RUN + n, t * 4);
}
