#version 460
// Normalizes x, as [outer, LENGTH, INNER], by the factors that merge.comp has left.

#include "common/prelude.glsl"
#include "reduction/statistic.glsl"
#include "reduction/normalize.glsl"

SIZE(24, COUNT);
SIZE(25, INNER);

void main() {
    if (invocation_number() >= COUNT / LANES) return;
    uint first = invocation_number() * LANES, outer = first / (LENGTH * INNER);
    vec2 lane_factors[16 / BYTES(IN)];
    UNROLLED(lane, LANES) {
        uint column = INNER == 1 ? 0 : first % INNER + lane;
        lane_factors[lane] = uintBitsToFloat(Read8(factors).at[(outer * INNER + column) / FOLD]);
    }
    store_normalized(first, load_lanes(x, first), affine_at(first), lane_factors);
}
