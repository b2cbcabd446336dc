#version 460
// The product in tiles, with OWN_FILTERS by OWN_COLUMNS sums to an invocation.

#include "common/prelude.glsl"
#include "weight_gradient/operands.glsl"

const uint ACROSS = TILE_COLUMNS / OWN_COLUMNS, DOWN = TILE_FILTERS / OWN_FILTERS;  // invocations

shared vec4 shared_dy[SIDES * STEP * FILTER_PIECES], shared_x[SIDES * STEP * COLUMN_PIECES];

// Neighbours share a row or a column of the tile, so that one read of shared memory serves both.
uint across = gl_LocalInvocationID.x / 2 % ACROSS;
uint down = gl_LocalInvocationID.x / (2 * ACROSS) * 2 + gl_LocalInvocationID.x % 2;

vec4 sums[OWN_FILTERS][OWN_COLUMNS / 4];

vec4 as_quad(uvec4 bits) { return vec4(unpack(bits, 0), unpack(bits, 1), unpack(bits, 2), unpack(bits, 3)); }

void share_dy(uint row, uint piece, uvec4 bits) { shared_dy[row * FILTER_PIECES + piece] = as_quad(bits); }

void share_x(uint row, uint piece, uvec4 bits) { shared_x[row * COLUMN_PIECES + piece] = as_quad(bits); }

// To and fro over the columns, so that each product shares a register with the one before.
void multiply(uint first_row) {
    UNROLLED(row, STEP) {
        vec4 filters[OWN_FILTERS / 4], columns[OWN_COLUMNS / 4];
        UNROLLED(i, OWN_FILTERS / 4)
            filters[i] = shared_dy[(first_row + row) * FILTER_PIECES + i * DOWN + down];
        UNROLLED(j, OWN_COLUMNS / 4)
            columns[j] = shared_x[(first_row + row) * COLUMN_PIECES + j * ACROSS + across];
        UNROLLED(i, OWN_FILTERS) {
            UNROLLED(n, OWN_COLUMNS) {
                uint j = i % 2 == 0 ? n : OWN_COLUMNS - 1 - n;
                sums[i][j / 4][j % 4] =
                    multiply_add(filters[i / 4][i % 4], columns[j / 4][j % 4], sums[i][j / 4][j % 4]);
            }
        }
    }
}

void main() {
    Tile tile = find_tile();
    if (tile.split >= SPLITS) return;
    UNROLLED(i, OWN_FILTERS) {
        UNROLLED(j, OWN_COLUMNS / 4) sums[i][j] = vec4(0);
    }
    sum_pixels(tile);
    UNROLLED(i, OWN_FILTERS) {
        uint bundle_filter = tile.first_filter + (i / 4 * DOWN + down) * 4 + i % 4;
        uint first = partial_index(tile.split, tile.bundle, bundle_filter, tile.first_column) / 4;
        UNROLLED(j, OWN_COLUMNS / 4) WriteQuads(partial).at[first + j * ACROSS + across] = sums[i][j];
    }
}
