#version 460
// Merges the statistics of each set's parts, a team to a set. It gives y, or the factors for apply.comp.

#include "common/prelude.glsl"
#include "reduction/statistic.glsl"

const uint OWN_SETS = 1;

#include "reduction/team.glsl"

void main() {
    uint set = thread, down = peel(set, DOWN), parts = SPLITS * FOLD;
    set += workgroup_number() * (THREADS / DOWN);
    uint end = set < SETS ? parts : 0;

    own[0] = nothing();
    for (uint part = down; part < end; part += DOWN) {
        uvec2 words = Read8(partial).at[set * parts + part];
        accept(0, false, uvec2(words.x, FINDS_INDEX ? words.y : part));
    }
    pool(false);
    if (NORMALIZES) {
        // Each part's second sum moves from its own center to that of the set.
        float center = center_of(own[0], LENGTH * FOLD);
        for (uint part = down; part < end; part += DOWN) {
            vec2 sums = uintBitsToFloat(Read8(partial).at[set * parts + part]);
            uint count = min(CHUNK, LENGTH - part % SPLITS * CHUNK);
            float shift = spread(IS_SOFTMAX ? sums.x : center_of(Statistic(sums.x, 0, 0), count), center);
            if (OPERATION == LOG_SOFTMAX && !is_left_out(own[0], part)) sums.y += 1;
            add_spread(own[0], IS_SOFTMAX ? sums.y * shift : fma(float(count), shift, sums.y));
        }
        pool(true);
    }
    if (set >= SETS || down > 0) return;
    if (NORMALIZES) Write8(factors).at[set] = floatBitsToUint(factors_of(own[0]));
    if (!NORMALIZES) store_reduced(set, own[0]);
}
