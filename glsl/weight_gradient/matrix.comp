#version 460
// The product on the matrix units: dy is the left factor, and x the right one.

#define ORDERED_LOADS
#include "common/prelude.glsl"
#include "common/fragments.glsl"
#include "weight_gradient/operands.glsl"

const uint ACROSS = TILE_COLUMNS / OWN_COLUMNS;  // subgroups
const uint FILTER_FRAGMENTS = OWN_FILTERS / FRAGMENT_ROWS, COLUMN_FRAGMENTS = OWN_COLUMNS / FRAGMENT_COLUMNS;
// The spare piece spreads rows over the banks.
const uint DY_ROW = FILTER_PIECES + 1, X_ROW = COLUMN_PIECES + 1;

shared uvec4 shared_dy[SIDES * STEP * DY_ROW], shared_x[SIDES * STEP * X_ROW];

uint own_filter = gl_SubgroupID / ACROSS * OWN_FILTERS, own_column = gl_SubgroupID % ACROSS * OWN_COLUMNS;

SumFragment sums[FILTER_FRAGMENTS][COLUMN_FRAGMENTS];

void share_dy(uint row, uint piece, uvec4 bits) { shared_dy[row * DY_ROW + piece] = bits; }

void share_x(uint row, uint piece, uvec4 bits) { shared_x[row * X_ROW + piece] = bits; }

void multiply(uint first_row) {
    uint first_dy = first_row * DY_ROW + own_filter / 8, first_x = first_row * X_ROW + own_column / 8;
    UNROLLED(k, STEP / FRAGMENT_DEPTH) {
        uint row = k * FRAGMENT_DEPTH;
        LeftFragment filters[FILTER_FRAGMENTS];
        UNROLLED(i, FILTER_FRAGMENTS)
            coopMatLoad(filters[i], shared_dy, first_dy + (row * DY_ROW + i * FRAGMENT_ROWS / 8), DY_ROW,
                        BY_COLUMNS);
        UNROLLED(j, COLUMN_FRAGMENTS) {
            RightFragment columns;
            coopMatLoad(columns, shared_x, first_x + (row * X_ROW + j * FRAGMENT_COLUMNS / 8), X_ROW,
                        BY_ROWS);
            UNROLLED(i, FILTER_FRAGMENTS) sums[i][j] = coopMatMulAdd(filters[i], columns, sums[i][j]);
        }
    }
}

void main() {
    Tile tile = find_tile();
    if (tile.split >= SPLITS) return;
    UNROLLED(i, FILTER_FRAGMENTS) {
        UNROLLED(j, COLUMN_FRAGMENTS) sums[i][j] = SumFragment(0.0);
    }
    sum_pixels(tile);
    UNROLLED(i, FILTER_FRAGMENTS) {
        UNROLLED(j, COLUMN_FRAGMENTS) {
            uint first =
                partial_index(tile.split, tile.bundle, tile.first_filter + own_filter + i * FRAGMENT_ROWS,
                              tile.first_column + own_column + j * FRAGMENT_COLUMNS);
            coopMatStore(sums[i][j], WriteQuads(partial).at, first / 4, PADDED_COLUMNS / 4, BY_ROWS);
        }
    }
}
