#version 460
// The product on the matrix units: 16-bit operands, float32 sums.

#include "common/prelude.glsl"
#include "weight_gradient/operands.glsl"

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#if IN == BFLOAT16
#extension GL_EXT_bfloat16 : require
#define Operand bfloat16_t
#else
#define Operand float16_t
#endif

layout(constant_id = 68) const uint FRAGMENT = 16;

#define Fragment(Element, use) coopmat<Element, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUse##use>
const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor, BY_COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;

const uint SIDE_PIECES = FRAGMENT / 8;
const uint ACROSS = TILE_COLUMNS / OWN_COLUMNS;  // subgroups
const uint FILTER_FRAGMENTS = OWN_FILTERS / FRAGMENT, COLUMN_FRAGMENTS = OWN_COLUMNS / FRAGMENT;
const uint DY_ROW = FILTER_PIECES + 1,
           X_ROW = COLUMN_PIECES + 1;  // the spare piece spreads rows over the banks

shared uvec4 shared_dy[SIDES * STEP * DY_ROW], shared_x[SIDES * STEP * X_ROW];

uint own_filter = gl_SubgroupID / ACROSS * OWN_FILTERS, own_column = gl_SubgroupID % ACROSS * OWN_COLUMNS;

Fragment(float, Accumulator) sums[FILTER_FRAGMENTS][COLUMN_FRAGMENTS];

void share_dy(uint row, uint piece, uvec4 bits) { shared_dy[row * DY_ROW + piece] = bits; }

void share_x(uint row, uint piece, uvec4 bits) { shared_x[row * X_ROW + piece] = bits; }

void multiply(uint first_row) {
    uint first_dy = first_row * DY_ROW + own_filter / 8, first_x = first_row * X_ROW + own_column / 8;
    UNROLLED(k, STEP / FRAGMENT) {
        Fragment(Operand, A) filters[FILTER_FRAGMENTS];
        UNROLLED(i, FILTER_FRAGMENTS)
            coopMatLoad(filters[i], shared_dy, first_dy + (k * DY_ROW * 8 + i) * SIDE_PIECES, DY_ROW,
                        BY_COLUMNS);
        UNROLLED(j, COLUMN_FRAGMENTS) {
            Fragment(Operand, B) columns;
            coopMatLoad(columns, shared_x, first_x + (k * X_ROW * 8 + j) * SIDE_PIECES, X_ROW, BY_ROWS);
            UNROLLED(i, FILTER_FRAGMENTS) sums[i][j] = coopMatMulAdd(filters[i], columns, sums[i][j]);
        }
    }
}

void main() {
    Tile tile = find_tile();
    if (tile.split >= SPLITS) return;
    UNROLLED(i, FILTER_FRAGMENTS) {
        UNROLLED(j, COLUMN_FRAGMENTS) sums[i][j] = Fragment(float, Accumulator)(0.0);
    }
    sum_pixels(tile);
    UNROLLED(i, FILTER_FRAGMENTS) {
        UNROLLED(j, COLUMN_FRAGMENTS) {
            uint first = partial_index(tile.split, tile.bundle, tile.first_filter + own_filter + i * FRAGMENT,
                                       tile.first_column + own_column + j * FRAGMENT);
            coopMatStore(sums[i][j], WriteQuads(partial).at, first / 4, PADDED_COLUMNS / 4, BY_ROWS);
        }
    }
}
