#version 460
// Implicit GEMM on the matrix units: the inputs are the left factor, and the weights the right one.
//
// Only the inputs go through shared memory. Each subgroup loads its own weights straight into its fragments,
// which are packed as [group][filter tile][product fragment][filter fragment].

#include "common/prelude.glsl"
#include "common/fragments.glsl"
#include "conv/implicit_gemm.glsl"

layout(constant_id = 70) const uint TILE_PIXELS = 64;
layout(constant_id = 71) const uint TILE_FILTERS = 64;
layout(constant_id = 72) const uint OWN_PIXELS = 32;  // of one subgroup
layout(constant_id = 73) const uint OWN_FILTERS = 32;
layout(constant_id = 74) const uint STEP = 32;
layout(constant_id = 75) const bool PREFETCH = false;  // the weights too, at a cost in registers

const uint ACROSS = TILE_FILTERS / OWN_FILTERS;  // subgroups
const uint OWN_ROWS = OWN_PIXELS / FRAGMENT_ROWS, OWN_COLUMNS = OWN_FILTERS / FRAGMENT_COLUMNS;
const uint DEPTH = STEP / FRAGMENT_DEPTH;
const uint STEP_PIECES = STEP / 8, ROW_PIECES = STEP_PIECES + 1;  // the spare one spreads rows over the banks
const uint ROWS_AT_ONCE = THREADS / STEP_PIECES, INPUT_LOADS = TILE_PIXELS / ROWS_AT_ONCE;
const uint INPUT_PIECES = TILE_PIXELS * ROW_PIECES;
const uint SUM_ROW_PIECES = OWN_FILTERS / 4 + 1, SUM_PIECES = FRAGMENT_ROWS * SUM_ROW_PIECES;
const uint ALL_SUM_PIECES = THREADS / SUBGROUP * SUM_PIECES;

// First a step of inputs; at the end, a row of sum fragments for each subgroup.
shared uvec4 pieces[INPUT_PIECES > ALL_SUM_PIECES ? INPUT_PIECES : ALL_SUM_PIECES];

uint thread = gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID;
uint fetched_row = thread / STEP_PIECES, fetched_piece = thread % STEP_PIECES;
uint own_pixel = gl_SubgroupID / ACROSS * OWN_PIXELS, own_filter = gl_SubgroupID % ACROSS * OWN_FILTERS;

Row rows[INPUT_LOADS];
uvec4 fetched_inputs[INPUT_LOADS];
RightFragment fetched_weights[DEPTH][OWN_COLUMNS];
SumFragment sums[OWN_ROWS][OWN_COLUMNS];

void fetch_inputs(uint product) {
    UNROLLED(i, INPUT_LOADS) fetched_inputs[i] = gather(rows[i]);
    select_columns(product + STEP + fetched_piece * 8);
}

// Fragment (k, j) of this subgroup, in the step that starts at that product.
RightFragment load_weights(Tile tile, uint product, uint k, uint j) {
    uint first = first_weight(tile, 8) + product * (TILE_FILTERS / 8) + own_filter * DEPTH_PIECES;
    uint offset = (k * TILE_FILTERS / FRAGMENT_COLUMNS + j) * RIGHT_PIECES;
    RightFragment weights;
#if IN == FLOAT16
    if (IN_FRAGMENT_ORDER) {
        uvec4 bits = Read16(w).at[first + gl_SubgroupInvocationID + offset];
        UNROLLED(lane, 8) weights[lane] = unpackFloat2x16(bits[lane / 2])[lane % 2];
    }
#endif
    if (!IN_FRAGMENT_ORDER) coopMatLoad(weights, Read16(w).at, first + offset, DEPTH_PIECES, BY_COLUMNS);
    return weights;
}

void multiply(Tile tile, uint product) {
    UNROLLED(k, DEPTH) {
        LeftFragment inputs[OWN_ROWS];
        UNROLLED(i, OWN_ROWS) {
            uint first = (own_pixel + i * FRAGMENT_ROWS) * ROW_PIECES + k * DEPTH_PIECES;
            coopMatLoad(inputs[i], pieces, first, ROW_PIECES, BY_ROWS);
        }
        UNROLLED(j, OWN_COLUMNS) {
            if (!PREFETCH) fetched_weights[k][j] = load_weights(tile, product, k, j);
            UNROLLED(i, OWN_ROWS) sums[i][j] = coopMatMulAdd(inputs[i], fetched_weights[k][j], sums[i][j]);
            if (PREFETCH)
                fetched_weights[k][j] = load_weights(tile, min(product + STEP, tile.end - STEP), k, j);
        }
    }
}

// Only constants may index the sums, or they would leave the registers.
void share_sums(uint first, uint fragment_row) {
    UNROLLED(i, OWN_ROWS) {
        if (i == fragment_row)
            UNROLLED(j, OWN_COLUMNS)
                coopMatStore(sums[i][j], pieces, first + j * FRAGMENT_COLUMNS / 4, SUM_ROW_PIECES, BY_ROWS);
    }
}

// A row of fragments at a time goes through shared memory, so that each invocation gets 8 neighbouring sums.
void deliver_sums(Tile tile) {
    const uint ROW_RUNS = OWN_FILTERS / 8, ROWS = SUBGROUP / ROW_RUNS;
    uint first = gl_SubgroupID * SUM_PIECES, run = gl_SubgroupInvocationID % ROW_RUNS;
    uint group_filter = tile.first_filter + own_filter + run * 8;
    Filters filters = group_filters_at(tile.group, group_filter);
    for (uint i = 0; i < OWN_ROWS; ++i) {
        share_sums(first, i);
        subgroupBarrier();
        for (uint row = gl_SubgroupInvocationID / ROW_RUNS; row < FRAGMENT_ROWS; row += ROWS) {
            Lanes lanes;
            UNROLLED(quad, 2) {
                vec4 values = uintBitsToFloat(pieces[first + row * SUM_ROW_PIECES + run * 2 + quad]);
                UNROLLED(lane, 4) lanes.at[quad * 4 + lane] = values[lane];
            }
            uint pixel = tile.first_pixel + own_pixel + i * FRAGMENT_ROWS + row;
            deliver(tile, filters, pixel, group_filter, plus_own_residual(filters, pixel, lanes));
        }
        subgroupBarrier();
    }
}

void main() {
    Tile tile = find_tile(TILE_PIXELS, TILE_FILTERS);
    if (tile.split >= SPLITS) return;
    select_columns(tile.begin + fetched_piece * 8);
    UNROLLED(k, PREFETCH ? DEPTH : 0) {
        UNROLLED(j, OWN_COLUMNS) fetched_weights[k][j] = load_weights(tile, tile.begin, k, j);
    }
    UNROLLED(i, INPUT_LOADS) rows[i] = row_at(tile.first_pixel + i * ROWS_AT_ONCE + fetched_row, tile.group);
    UNROLLED(i, OWN_ROWS) {
        UNROLLED(j, OWN_COLUMNS) sums[i][j] = SumFragment(0.0);
    }

    fetch_inputs(tile.begin);
    ROLLED for (uint product = tile.begin; product < tile.end; product += STEP) {
        UNROLLED(i, INPUT_LOADS)
            pieces[(i * ROWS_AT_ONCE + fetched_row) * ROW_PIECES + fetched_piece] = fetched_inputs[i];
        barrier();
        if (product + STEP < tile.end) fetch_inputs(product + STEP);
        multiply(tile, product);
        barrier();
    }
    deliver_sums(tile);
}
