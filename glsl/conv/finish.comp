#version 460
// Adds the parts of a split sum, always in the same order, and writes y.

#include "common/prelude.glsl"
#include "conv/conv.glsl"
#include "conv/split.glsl"

void main() {
    uint pixel = invocation_number(), group_filter = peel(pixel, FILTER_RUNS) * LANES, group = peel(pixel, G);
    if (pixel >= PIXELS) return;

    // Several parts are asked for at once: there are few invocations here, and each waits on memory.
    const uint AT_ONCE = 8;
    precise Lanes sums = splat(Value(0));
    for (uint first = 0; first < SPLITS; first += AT_ONCE) {
        UNROLLED(quad, LANES / 4) {
            Quad parts[AT_ONCE];
            UNROLLED(i, AT_ONCE) {
                uint index = partial_quad(min(first + i, SPLITS - 1), pixel, group, group_filter) + quad;
                parts[i] = ReadQuads(partial).at[index];
            }
            UNROLLED(i, AT_ONCE) {
                Quad part = mix(Quad(0), parts[i], bvec4(first + i < SPLITS));
                UNROLLED(lane, 4) sums.at[quad * 4 + lane] += part[lane];
            }
        }
    }
    emit(group_filters_at(group, group_filter), WHOLE_RUNS, pixel, sums);
}
