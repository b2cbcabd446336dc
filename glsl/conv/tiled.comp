#version 460
// Implicit GEMM in tiles. Three steps of STEP products are under way at once: one is multiplied out of shared
// memory, the next is written to its other side, and the third is on its way into registers.
// The weights are packed as [group][filter tile][product][filter].

#include "common/prelude.glsl"
#include "conv/implicit_gemm.glsl"

layout(constant_id = 70) const uint TILE_PIXELS = 64;
layout(constant_id = 71) const uint TILE_FILTERS = 64;
layout(constant_id = 72) const uint OWN_PIXELS = 8;  // of one invocation
layout(constant_id = 73) const uint OWN_FILTERS = 4;
layout(constant_id = 74) const uint STEP = 16;
layout(constant_id = 75) const bool ALONG_PIXELS = false;  // 4 pixels of a filter are one piece of y
// Where a channels-first y has no such pieces, neighbouring invocations take neighbouring pixels, so that
// their stores fall into the same cache lines. The 4 pixels of a quad are then DOWN apart.
layout(constant_id = 76) const bool INTERLEAVED = false;

const uint ACROSS = TILE_FILTERS / OWN_FILTERS, DOWN = TILE_PIXELS / OWN_PIXELS;  // invocations
const uint OWN_QUADS = OWN_FILTERS / 4, FILTER_QUADS = TILE_FILTERS / 4, STEP_QUADS = STEP / 4;
const uint PIXEL_QUADS = TILE_PIXELS / 4 + 1;  // the spare one spreads the writes over the banks
const uint INPUT_QUADS = STEP * PIXEL_QUADS, WEIGHT_QUADS = STEP * FILTER_QUADS;
const uint ROWS_AT_ONCE = THREADS / STEP_QUADS, INPUT_LOADS = TILE_PIXELS / ROWS_AT_ONCE;
const uint WEIGHT_LOADS = (WEIGHT_QUADS + THREADS - 1) / THREADS;

shared Quad inputs[2 * INPUT_QUADS];    // [side][product][pixel]
shared Quad weights[2 * WEIGHT_QUADS];  // [side][product][filter]

uint thread = gl_LocalInvocationID.x;
uint fetched_row = thread / STEP_QUADS, fetched_product = thread % STEP_QUADS * 4;
// Neighbours share a row or a column of the tile, so that one read of shared memory serves both.
uint across = INTERLEAVED ? thread / (2 * DOWN) * 2 + thread % 2 : thread / 2 % ACROSS;
uint down = INTERLEAVED ? thread / 2 % DOWN : thread / (2 * ACROSS) * 2 + thread % 2;

Row rows[INPUT_LOADS];
uvec4 fetched_inputs[INPUT_LOADS];
Quad fetched_weights[WEIGHT_LOADS];
Quad own_inputs[2][OWN_PIXELS / 4], own_weights[2][OWN_QUADS];  // of this product and the next
Quad sums[OWN_PIXELS][OWN_QUADS];

bool fetches_weights(uint load) {
    return WEIGHT_QUADS % THREADS == 0 || load * THREADS + thread < WEIGHT_QUADS;
}

// What is fetched past the tile's end is never multiplied.
void fetch(Tile tile, uint product) {
    UNROLLED(i, INPUT_LOADS) fetched_inputs[i] = gather(rows[i]);
    select_columns(product + STEP + fetched_product);
    uint first = first_weight(tile, 4) + min(product, tile.end - STEP) * FILTER_QUADS + thread;
    UNROLLED(i, WEIGHT_LOADS) {
        if (fetches_weights(i)) fetched_weights[i] = ReadQuads(w).at[first + i * THREADS];
    }
}

void share(uint side) {
    uint first = side * INPUT_QUADS + fetched_product * PIXEL_QUADS + (INTERLEAVED ? 0 : fetched_row / 4);
    UNROLLED(i, INPUT_LOADS) {
        uint row = i * ROWS_AT_ONCE + fetched_row;
        uint quad = INTERLEAVED ? row / (4 * DOWN) * DOWN + row % DOWN : i * ROWS_AT_ONCE / 4;
        uint place = (INTERLEAVED ? row / DOWN : fetched_row) % 4;
        UNROLLED(k, 4) inputs[first + k * PIXEL_QUADS + quad][place] = unpack(fetched_inputs[i], k);
    }
    UNROLLED(i, WEIGHT_LOADS) {
        if (fetches_weights(i)) weights[side * WEIGHT_QUADS + i * THREADS + thread] = fetched_weights[i];
    }
}

void read(uint side, uint k) {
    UNROLLED(i, OWN_PIXELS / 4)
        own_inputs[k % 2][i] = inputs[side * INPUT_QUADS + k * PIXEL_QUADS + i * DOWN + down];
    UNROLLED(j, OWN_QUADS)
        own_weights[k % 2][j] = weights[side * WEIGHT_QUADS + k * FILTER_QUADS + j * ACROSS + across];
}

// To and fro over the filters, so that each product shares a register with the one before.
void multiply(uint k) {
    UNROLLED(i, OWN_PIXELS) {
        UNROLLED(n, OWN_FILTERS) {
            uint f = i % 2 == 0 ? n : OWN_FILTERS - 1 - n;
            Value cell = own_inputs[k % 2][i / 4][i % 4], weight = own_weights[k % 2][f / 4][f % 4];
            sums[i][f / 4][f % 4] = multiply_add(cell, weight, sums[i][f / 4][f % 4]);
        }
    }
}

// The sums of a quad of pixels, from row i on, and of the filters of quad j.
void deliver_block(Tile tile, Filters filters, uint pixel, uint group_filter, uint i, uint j) {
    if (!ALONG_PIXELS || SPLITS > 1) {
        UNROLLED(row, 4)
            deliver(tile, filters, pixel + row * (INTERLEAVED ? DOWN : 1), group_filter,
                    as_lanes(sums[i + row][j]));
        return;
    }
    UNROLLED(lane, 4) {
        Lanes values;
        UNROLLED(row, 4) values.at[row] = sums[i + row][j][lane];
        if (pixel < PIXELS && int(lane) < filters.count)
            emit_pixels(filters.biases.at[lane], filters.parameters[lane],
                        output_offset(pixel, filters.first + lane), 0, values);
    }
}

// Before any store, so that all are on their way at once.
void add_residuals(Tile tile) {
    UNROLLED(j, OWN_QUADS) {
        Filters filters = group_filters_at(tile.group, tile.first_filter + (j * ACROSS + across) * 4);
        UNROLLED(i, OWN_PIXELS) {
            uint pixel = INTERLEAVED ? i * DOWN + down : (i / 4 * DOWN + down) * 4 + i % 4;
            Lanes lanes = plus_own_residual(filters, tile.first_pixel + pixel, as_lanes(sums[i][j]));
            sums[i][j] = Quad(lanes.at[0], lanes.at[1], lanes.at[2], lanes.at[3]);
        }
    }
}

void main() {
    Tile tile = find_tile(TILE_PIXELS, TILE_FILTERS);
    if (tile.split >= SPLITS) return;
    select_columns(tile.begin + fetched_product);
    UNROLLED(i, INPUT_LOADS) rows[i] = row_at(tile.first_pixel + i * ROWS_AT_ONCE + fetched_row, tile.group);
    UNROLLED(i, OWN_PIXELS) {
        UNROLLED(j, OWN_QUADS) sums[i][j] = Quad(0);
    }

    uint side = 0;
    fetch(tile, tile.begin);
    share(side);
    fetch(tile, tile.begin + STEP);
    barrier();
    read(side, 0);
    ROLLED for (uint product = tile.begin; product < tile.end; product += STEP) {
        UNROLLED(k, STEP - 1) {
            read(side, k + 1);
            multiply(k);
            if (k == 0) {
                share(side ^ 1);
                fetch(tile, product + 2 * STEP);
            }
        }
        side ^= 1;
        barrier();
        read(side, 0);
        multiply(STEP - 1);
    }

    if (HAS_RESIDUAL && !ALONG_PIXELS) add_residuals(tile);
    UNROLLED(j, OWN_QUADS) {
        uint group_filter = tile.first_filter + (j * ACROSS + across) * 4;
        Filters filters = group_filters_at(tile.group, group_filter);
        UNROLLED(i, OWN_PIXELS / 4) {
            uint pixel = INTERLEAVED ? i * DOWN * 4 + down : (i * DOWN + down) * 4;
            deliver_block(tile, filters, tile.first_pixel + pixel, group_filter, i * 4, j);
        }
    }
}
