#version 460
// The product on matrix units whose order of elements is known, 64 filters by 64 columns to a subgroup.
//
// A fragment wants neighbouring pixels, and memory has neighbouring channels. So invocation 4 * g + t reads
// piece g of four pixels, and deals its eight channels to four fragments, two to each.
// conv/patch_fragments.glsl describes the order.

#include "common/prelude.glsl"
#include "weight_gradient/fragments.glsl"
#include "weight_gradient/operands.glsl"

const uint ACROSS = TILE_COLUMNS / 64;  // subgroups

shared uvec4 shared_dy[SIDES * STEP * FILTER_PIECES], shared_x[SIDES * STEP * COLUMN_PIECES];

uint g = gl_SubgroupInvocationID / 4, t = gl_SubgroupInvocationID % 4;
uint own_filter = gl_SubgroupID / ACROSS * 64, own_column = gl_SubgroupID % ACROSS * 64;

Fragment(float, Accumulator) sums[4][4];

// Four rows that are read together keep a piece in four different banks.
uint staggered(uint piece, uint row) { return piece ^ row % 4 * 2; }

void share_dy(uint row, uint first_piece, uvec4 bits) {
    shared_dy[row * FILTER_PIECES + first_piece + staggered(fetched_piece, fetched_row)] = bits;
}

void share_x(uint row, uint first_piece, uvec4 bits) {
    shared_x[row * COLUMN_PIECES + first_piece + staggered(fetched_piece, fetched_row)] = bits;
}

void multiply(uint first_row) {
    UNROLLED(k, STEP / 16) {
        uvec4 filter_pieces[4], column_pieces[4];
        UNROLLED(pixel, 4) {
            uint row = first_row + k * 16 + pixel * 4 + t;
            filter_pieces[pixel] = shared_dy[row * FILTER_PIECES + own_filter / 8 + staggered(g, t)];
            column_pieces[pixel] = shared_x[row * COLUMN_PIECES + own_column / 8 + staggered(g, t)];
        }
        Fragment(Operand, A) filters[4];
        Fragment(Operand, B) columns[4];
        UNROLLED(i, 4) {
            UNROLLED(element, 8) {
                filters[i][element] = operand_in(filter_pieces[element % 4][i], element / 4);
                columns[i][element] = operand_in(column_pieces[element % 4][i], element / 4);
            }
        }
        UNROLLED(i, 4) {
            UNROLLED(j, 4) sums[i][j] = coopMatMulAdd(filters[i], columns[j], sums[i][j]);
        }
    }
}

void main() {
    Tile tile = find_tile();
    if (tile.split >= SPLITS) return;
    UNROLLED(n, 16) sums[n / 4][n % 4] = Fragment(float, Accumulator)(0.0);
    sum_pixels(tile);

    // The invocation has 16 neighbouring columns of 8 filters.
    UNROLLED(row, 8) {
        uint first = partial_index(tile.split, tile.bundle, tile.first_filter + own_filter + 8 * g + row,
                                   tile.first_column + own_column + 16 * t);
        UNROLLED(quad, 4) {
            vec4 values;
            UNROLLED(lane, 4)
                values[lane] = sums[row / 2][quad % 2 * 2 + lane / 2][row % 2 * 4 + lane % 2 * 2 + quad / 2];
            WriteQuads(partial).at[first / 4 + quad] = values;
        }
    }
}
