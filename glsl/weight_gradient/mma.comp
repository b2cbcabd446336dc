#version 460
// The product on matrix units whose order of elements is known, 64 filters by 64 columns to a subgroup.
//
// A fragment wants neighbouring pixels, and memory has neighbouring channels. So invocation 4 * g + t reads
// piece g of four pixels, and deals its eight channels to four fragments, two to each.

#include "common/prelude.glsl"
#include "conv/mma.glsl"
#include "weight_gradient/operands.glsl"

const uint ACROSS = TILE_COLUMNS / 64;  // subgroups

shared uvec4 shared_dy[2 * STEP * FILTER_PIECES], shared_x[2 * STEP * COLUMN_PIECES];

uint g = gl_SubgroupInvocationID / 4, t = gl_SubgroupInvocationID % 4;
uint own_filter = gl_SubgroupID / ACROSS * 64, own_column = gl_SubgroupID % ACROSS * 64;

SumFragment sums[4][4];

// Four rows that are read together keep a piece in four different banks.
uint staggered(uint piece, uint row) { return piece ^ row % 4 * 2; }

void share_dy(uint row, uint first_piece, uvec4 bits) {
    shared_dy[row * FILTER_PIECES + first_piece + staggered(fetched_piece, fetched_row)] = bits;
}

void share_x(uint row, uint first_piece, uvec4 bits) {
    shared_x[row * COLUMN_PIECES + first_piece + staggered(fetched_piece, fetched_row)] = bits;
}

void multiply_16_pixels(uint first_row) {
    uvec4 filter_pieces[4], column_pieces[4];
    UNROLLED(pixel, 4) {
        uint row = first_row + pixel * 4 + t;
        filter_pieces[pixel] = shared_dy[row * FILTER_PIECES + own_filter / 8 + staggered(g, t)];
        column_pieces[pixel] = shared_x[row * COLUMN_PIECES + own_column / 8 + staggered(g, t)];
    }
    InputFragment filters[4];
    WeightFragment columns[4];
    UNROLLED(i, 4) {
        UNROLLED(element, 8) {
            filters[i][element] = operand_in(filter_pieces[element % 4][i], element / 4);
            columns[i][element] = operand_in(column_pieces[element % 4][i], element / 4);
        }
    }
    WRITTEN_OUT(n, 16, sums[n / 4][n % 4] = coopMatMulAdd(filters[n / 4], columns[n % 4], sums[n / 4][n % 4]))
}

void multiply(uint first_row) { WRITTEN_OUT(k, STEP / 16, multiply_16_pixels(first_row + k * 16)) }

// The invocation has 16 neighbouring columns of 8 filters.
void deliver(Tile tile, uint own_row) {
    uint first = partial_index(tile.split, tile.bundle, tile.first_filter + own_filter + 8 * g + own_row,
                               tile.first_column + own_column + 16 * t);
    UNROLLED(pair, 2) {
        vec4 left = sums_in_row(sums[own_row / 2][2 * pair], own_row % 2);
        vec4 right = sums_in_row(sums[own_row / 2][2 * pair + 1], own_row % 2);
        WriteQuads(partial).at[first / 4 + pair] = vec4(left.xz, right.xz);
        WriteQuads(partial).at[first / 4 + pair + 2] = vec4(left.yw, right.yw);
    }
}

void main() {
    Tile tile = find_tile();
    if (tile.split >= SPLITS) return;
    UNROLLED(n, 16) sums[n / 4][n % 4] = SumFragment(0.0);
    sum_pixels(tile);
    WRITTEN_OUT(own_row, 8, deliver(tile, own_row))
}
