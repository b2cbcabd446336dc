#version 460
// Implicit GEMM on the matrix units: float16 products, float32 sums.

#include "common/prelude.glsl"
#include "conv/fragments.glsl"
#include "conv/implicit_gemm.glsl"

layout(constant_id = 70) const uint TILE_PIXELS = 64;
layout(constant_id = 71) const uint TILE_FILTERS = 64;
layout(constant_id = 72) const uint OWN_PIXELS = 32;  // of one subgroup
layout(constant_id = 73) const uint OWN_FILTERS = 32;
layout(constant_id = 74) const uint STEP = 32;
layout(constant_id = 75) const uint WEIGHT_PATH = 0;  // 0 shared, 1 coopMatLoad, 2 lane order, 3 with rolling prefetch
layout(constant_id = 76) const uint BUFFERS = 2;

const uint ACROSS = TILE_FILTERS / OWN_FILTERS;  // subgroups
const uint OWN_ROWS = OWN_PIXELS / FRAGMENT, OWN_COLUMNS = OWN_FILTERS / FRAGMENT, DEPTH = STEP / FRAGMENT;
const uint STEP_PIECES = STEP / 8, ROW_PIECES = STEP_PIECES + 1;
const uint ROWS_AT_ONCE = THREADS / STEP_PIECES, INPUT_LOADS = TILE_PIXELS / ROWS_AT_ONCE;
const uint WEIGHT_LOADS = (TILE_FILTERS + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE;
const uint SIDE = (TILE_PIXELS + (WEIGHT_PATH == 0 ? TILE_FILTERS : 0)) * ROW_PIECES;
const uint STAGE_ROW = OWN_FILTERS / 4 + 1, STAGE = FRAGMENT * STAGE_ROW, STAGES = THREADS / SUBGROUP * STAGE;

shared uvec4 pieces[BUFFERS * SIDE > STAGES ? BUFFERS * SIDE : STAGES];

uint thread = gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID;
uint own_pixel = gl_SubgroupID / ACROSS * OWN_PIXELS, own_filter = gl_SubgroupID % ACROSS * OWN_FILTERS;

Row rows[INPUT_LOADS];
uvec4 next_inputs[INPUT_LOADS], next_weights[WEIGHT_LOADS], held[DEPTH * OWN_COLUMNS];
SumFragment sums[OWN_ROWS * OWN_COLUMNS];

uint fragment_start(Tile tile, uint tile_filter, uint product) {
    return ((tile.group * PADDED_FILTERS + tile.first_filter + tile_filter) / FRAGMENT * (PADDED_PRODUCTS / FRAGMENT) + product / FRAGMENT) * FRAGMENT_PIECES;
}

bool loads_weights(uint load) { return TILE_FILTERS % ROWS_AT_ONCE == 0 || load * ROWS_AT_ONCE + thread / STEP_PIECES < TILE_FILTERS; }

void fetch(Tile tile, uint product) {
    UNROLLED(i, INPUT_LOADS) next_inputs[i] = uvec4(0);
    UNROLLED(run, 8 / RUN) {
        Column column = column_at(product + thread % STEP_PIECES * 8 + run * RUN);
        UNROLLED(i, INPUT_LOADS) gather(next_inputs[i], run, rows[i], column);
    }
    if (WEIGHT_PATH == 0) {
        uint first = (tile.group * PADDED_FILTERS + tile.first_filter) * (PADDED_PRODUCTS / 8) + product / 8 * TILE_FILTERS + thread;
        UNROLLED(i, WEIGHT_LOADS) if (loads_weights(i)) next_weights[i] = Read16(w).at[first + i * THREADS];
    }
}

void share(uint side) {
    uint first = side * SIDE + thread / STEP_PIECES * ROW_PIECES + thread % STEP_PIECES;
    UNROLLED(i, INPUT_LOADS) pieces[first + i * ROWS_AT_ONCE * ROW_PIECES] = next_inputs[i];
    if (WEIGHT_PATH == 0) {
        UNROLLED(i, WEIGHT_LOADS) if (loads_weights(i)) pieces[first + (TILE_PIXELS + i * ROWS_AT_ONCE) * ROW_PIECES] = next_weights[i];
    }
}

uvec4 own_weights(Tile tile, uint product, uint k, uint j) {
    uint first = fragment_start(tile, own_filter, product) + gl_SubgroupInvocationID;
    return Read16(w).at[first + (j * (PADDED_PRODUCTS / FRAGMENT) + k) * FRAGMENT_PIECES];
}

void multiply(Tile tile, uint side, uint product) {
    UNROLLED(k, DEPTH) {
        InputFragment inputs[OWN_ROWS];
        UNROLLED(i, OWN_ROWS) {
            coopMatLoad(inputs[i], pieces, side * SIDE + (own_pixel + i * FRAGMENT) * ROW_PIECES + k * SIDE_PIECES, ROW_PIECES, gl_CooperativeMatrixLayoutRowMajor);
        }
        UNROLLED(j, OWN_COLUMNS) {
            WeightFragment weights;
            if (WEIGHT_PATH == 0) {
                coopMatLoad(weights, pieces, side * SIDE + (TILE_PIXELS + own_filter + j * FRAGMENT) * ROW_PIECES + k * SIDE_PIECES, ROW_PIECES, gl_CooperativeMatrixLayoutColumnMajor);
            } else if (WEIGHT_PATH == 1) {
                coopMatLoad(weights, Read16(w).at, fragment_start(tile, own_filter + j * FRAGMENT, product + k * FRAGMENT), SIDE_PIECES, gl_CooperativeMatrixLayoutColumnMajor);
            } else {
                uvec4 bits = WEIGHT_PATH == 2 ? own_weights(tile, product, k, j) : held[k * OWN_COLUMNS + j];
                UNROLLED(lane, 8) weights[lane] = unpackFloat2x16(bits[lane / 2])[lane % 2];
            }
            UNROLLED(i, OWN_ROWS) sums[i * OWN_COLUMNS + j] = coopMatMulAdd(inputs[i], weights, sums[i * OWN_COLUMNS + j]);
            if (WEIGHT_PATH == 3) held[k * OWN_COLUMNS + j] = own_weights(tile, min(product + STEP, tile.end - STEP), k, j);
        }
    }
}

// A row of fragments at a time goes through shared memory, so that each invocation gets 8 neighbouring sums.
void deliver_sums(Tile tile) {
    const uint RUNS = OWN_FILTERS / 8, ROWS = SUBGROUP / RUNS;
    uint stage = gl_SubgroupID * STAGE, run = gl_SubgroupInvocationID % RUNS;
    uint group_filter = tile.first_filter + own_filter + run * 8;
    Filters filters = group_filters_at(tile.group, group_filter);
    UNROLLED(i, OWN_ROWS) {
        UNROLLED(j, OWN_COLUMNS) {
            coopMatStore(sums[i * OWN_COLUMNS + j], pieces, stage + j * FRAGMENT / 4, STAGE_ROW, gl_CooperativeMatrixLayoutRowMajor);
        }
        subgroupBarrier();
        for (uint pass = 0; pass < FRAGMENT / ROWS; ++pass) {
            uint row = pass * ROWS + gl_SubgroupInvocationID / RUNS;
            Lanes lanes;
            UNROLLED(quad, 2) {
                vec4 values = uintBitsToFloat(pieces[stage + row * STAGE_ROW + run * 2 + quad]);
                UNROLLED(lane, 4) lanes.at[quad * 4 + lane] = values[lane];
            }
            deliver(tile, filters, tile.first_pixel + own_pixel + i * FRAGMENT + row, group_filter, lanes);
        }
        subgroupBarrier();
    }
}

void main() {
    Tile tile = find_tile(TILE_PIXELS, TILE_FILTERS);
    if (tile.split >= SPLITS) return;
    UNROLLED(i, INPUT_LOADS) rows[i] = row_at(tile.first_pixel + i * ROWS_AT_ONCE + thread / STEP_PIECES, tile.group);
    UNROLLED(i, OWN_ROWS * OWN_COLUMNS) sums[i] = SumFragment(0.0);

    fetch(tile, tile.begin);
    if (WEIGHT_PATH == 3) {
        UNROLLED(k, DEPTH) UNROLLED(j, OWN_COLUMNS) held[k * OWN_COLUMNS + j] = own_weights(tile, tile.begin, k, j);
    }
    uint side = 0;
    [[dont_unroll]] for (uint product = tile.begin; product < tile.end; product += STEP) {
        share(side);
        barrier();
        if (product + STEP < tile.end) fetch(tile, product + STEP);
        multiply(tile, side, product);
        if (BUFFERS == 1) barrier(); else side ^= 1;
    }
    barrier();
    deliver_sums(tile);
}
