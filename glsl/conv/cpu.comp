#version 460
// Implicit GEMM for a device that is a processor's vector unit. There, a value that all invocations share is
// one cheap load, and one of their own is a slow gather. So an invocation takes a pixel and many filters,
// and the workgroup reads each weight together. The weights are packed as for tiled.comp.

#include "common/prelude.glsl"
#include "conv/implicit_gemm.glsl"

layout(constant_id = 71) const uint TILE_FILTERS = 32;
layout(constant_id = 72) const uint OWN_PIXELS = 1;

const uint FILTER_QUADS = TILE_FILTERS / 4;

void main() {
    Tile tile = find_tile(THREADS * OWN_PIXELS, TILE_FILTERS);
    uint first_pixel = tile.first_pixel + gl_LocalInvocationID.x * OWN_PIXELS;
    if (tile.split >= SPLITS) return;

    Row rows[OWN_PIXELS];
    UNROLLED(i, OWN_PIXELS) rows[i] = row_at(first_pixel + i, tile.group);
    Quad sums[OWN_PIXELS * FILTER_QUADS];
    UNROLLED(i, OWN_PIXELS * FILTER_QUADS) sums[i] = Quad(0);

    ROLLED for (uint product = tile.begin; product < tile.end; product += 4) {
        select_columns(product);
        uvec4 pieces[OWN_PIXELS];
        UNROLLED(i, OWN_PIXELS) pieces[i] = gather(rows[i]);
        UNROLLED(j, FILTER_QUADS) {
            UNROLLED(k, 4) {
                Quad weight = ReadQuads(w).at[first_weight(tile, 4) + (product + k) * FILTER_QUADS + j];
                UNROLLED(i, OWN_PIXELS) {
                    uint sum = i * FILTER_QUADS + j;
                    sums[sum] = multiply_add(unpack(pieces[i], k), weight, sums[sum]);
                }
            }
        }
    }

    UNROLLED(j, FILTER_QUADS) {
        uint group_filter = tile.first_filter + j * 4;
        Filters filters = group_filters_at(tile.group, group_filter);
        UNROLLED(i, OWN_PIXELS) {
            Lanes lanes = plus_own_residual(filters, first_pixel + i, as_lanes(sums[i * FILTER_QUADS + j]));
            deliver(tile, filters, first_pixel + i, group_filter, lanes);
        }
    }
}
