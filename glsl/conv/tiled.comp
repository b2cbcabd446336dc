#version 460
// Implicit GEMM in tiles. A workgroup multiplies STEP products at a time out of shared memory, while the
// next STEP are on their way into registers. The weights are packed as [group][filter tile][product][filter].

#include "common/prelude.glsl"
#include "conv/implicit_gemm.glsl"

layout(constant_id = 70) const uint TILE_PIXELS = 64;
layout(constant_id = 71) const uint TILE_FILTERS = 64;
layout(constant_id = 72) const uint OWN_PIXELS = 8;  // of one invocation
layout(constant_id = 73) const uint OWN_FILTERS = 4;
layout(constant_id = 74) const uint STEP = 16;
layout(constant_id = 75) const bool TRANSPOSED = false;
layout(constant_id = 76) const uint BUFFERS = 2;

const uint ACROSS = TILE_FILTERS / OWN_FILTERS, DOWN = TILE_PIXELS / OWN_PIXELS;  // invocations
const uint OWN_QUADS = OWN_FILTERS / 4, FILTER_QUADS = TILE_FILTERS / 4, STEP_QUADS = STEP / 4;
const uint ROW_QUADS = STEP_QUADS + 1;  // the spare one puts neighbouring rows in different banks
const uint ROWS_AT_ONCE = THREADS / STEP_QUADS, INPUT_LOADS = TILE_PIXELS / ROWS_AT_ONCE;
const uint WEIGHT_QUADS = STEP * FILTER_QUADS, WEIGHT_LOADS = (WEIGHT_QUADS + THREADS - 1) / THREADS;
const uint COLUMN_QUADS = TILE_PIXELS / 4 + 1;
const uint INPUT_QUADS = TRANSPOSED ? STEP * COLUMN_QUADS : TILE_PIXELS * ROW_QUADS;

shared Quad inputs[BUFFERS * INPUT_QUADS];
shared Quad weights[BUFFERS * WEIGHT_QUADS];

uint thread = gl_LocalInvocationID.x;
// Neighbours share a row or a column of the tile, so that one read of shared memory serves both.
uint across = thread / 2 % ACROSS, down = thread / (2 * ACROSS) * 2 + thread % 2;

Row rows[INPUT_LOADS];
uvec4 next_inputs[INPUT_LOADS];
Quad next_weights[WEIGHT_LOADS];
Quad sums[OWN_PIXELS * OWN_QUADS];

bool loads_weights(uint load) { return WEIGHT_QUADS % THREADS == 0 || load * THREADS + thread < WEIGHT_QUADS; }

void fetch(Tile tile, uint product) {
    UNROLLED(i, INPUT_LOADS) next_inputs[i] = uvec4(0);
    UNROLLED(run, 4 / RUN) {
        Column column = column_at(product + thread % STEP_QUADS * 4 + run * RUN);
        UNROLLED(i, INPUT_LOADS) gather(next_inputs[i], run, rows[i], column);
    }
    uint first = (tile.group * PADDED_FILTERS + tile.first_filter) / 4 * PADDED_PRODUCTS + product * FILTER_QUADS;
    UNROLLED(i, WEIGHT_LOADS) {
        if (loads_weights(i)) next_weights[i] = ReadQuads(w).at[first + i * THREADS + thread];
    }
}

void share(uint side) {
    UNROLLED(i, INPUT_LOADS) {
        uint row = i * ROWS_AT_ONCE + thread / STEP_QUADS;
        Quad quad = unpack_quad(next_inputs[i]);
        if (TRANSPOSED) {
            UNROLLED(k, 4) inputs[side * INPUT_QUADS + (thread % STEP_QUADS * 4 + k) * COLUMN_QUADS + row / 4][row % 4] = quad[k];
        } else {
            inputs[side * INPUT_QUADS + row * ROW_QUADS + thread % STEP_QUADS] = quad;
        }
    }
    UNROLLED(i, WEIGHT_LOADS) {
        if (loads_weights(i)) weights[side * WEIGHT_QUADS + i * THREADS + thread] = next_weights[i];
    }
}

void multiply(uint side) {
    if (TRANSPOSED) {
        UNROLLED(k, STEP) {
            Quad own_inputs[OWN_PIXELS / 4], own_weights[OWN_QUADS];
            UNROLLED(i, OWN_PIXELS / 4) own_inputs[i] = inputs[side * INPUT_QUADS + k * COLUMN_QUADS + i * DOWN + down];
            UNROLLED(j, OWN_QUADS) own_weights[j] = weights[side * WEIGHT_QUADS + k * FILTER_QUADS + j * ACROSS + across];
            UNROLLED(i, OWN_PIXELS) {
                UNROLLED(j, OWN_QUADS) {
                    sums[i * OWN_QUADS + j] = multiply_add(own_inputs[i / 4][i % 4], own_weights[j], sums[i * OWN_QUADS + j]);
                }
            }
        }
        return;
    }
    UNROLLED(quad, STEP_QUADS) {
        Quad own_inputs[OWN_PIXELS];
        UNROLLED(i, OWN_PIXELS) own_inputs[i] = inputs[side * INPUT_QUADS + (i * DOWN + down) * ROW_QUADS + quad];
        UNROLLED(k, 4) {
            UNROLLED(j, OWN_QUADS) {
                Quad weight = weights[side * WEIGHT_QUADS + (quad * 4 + k) * FILTER_QUADS + j * ACROSS + across];
                UNROLLED(i, OWN_PIXELS) {
                    sums[i * OWN_QUADS + j] = multiply_add(own_inputs[i][k], weight, sums[i * OWN_QUADS + j]);
                }
            }
        }
    }
}

void main() {
    Tile tile = find_tile(TILE_PIXELS, TILE_FILTERS);
    if (tile.split >= SPLITS) return;
    UNROLLED(i, INPUT_LOADS) rows[i] = row_at(tile.first_pixel + i * ROWS_AT_ONCE + thread / STEP_QUADS, tile.group);
    UNROLLED(i, OWN_PIXELS * OWN_QUADS) sums[i] = Quad(0);

    fetch(tile, tile.begin);
    uint side = 0;
    [[dont_unroll]] for (uint product = tile.begin; product < tile.end; product += STEP) {
        share(side);
        barrier();
        if (product + STEP < tile.end) fetch(tile, product + STEP);
        multiply(side);
        if (BUFFERS == 1) barrier(); else side ^= 1;
    }

    UNROLLED(j, OWN_QUADS) {
        uint group_filter = tile.first_filter + (j * ACROSS + across) * 4;
        Filters filters = group_filters_at(tile.group, group_filter);
        UNROLLED(i, OWN_PIXELS) {
            uint row = TRANSPOSED ? (i / 4 * DOWN + down) * 4 + i % 4 : i * DOWN + down;
            deliver(tile, filters, tile.first_pixel + row, group_filter, as_lanes(sums[i * OWN_QUADS + j]));
        }
    }
}
