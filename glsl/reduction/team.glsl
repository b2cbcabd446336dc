// A team is ACROSS by DOWN neighbouring invocations, both powers of two. Each column of it pools its
// statistics.

SIZE(22, ACROSS);
SIZE(23, DOWN);

#ifdef SHUFFLES
layout(constant_id = 69) const uint SUBGROUP = 32;
uint thread = gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID;
#else
const uint SUBGROUP = 1;
uint thread = gl_LocalInvocationID.x;
#endif

Statistic own[OWN_SETS];
shared uvec2 exchanged[THREADS * OWN_SETS];

uvec2 offered(uint set, bool second_pass) {
    return uvec2(floatBitsToUint(second_pass ? own[set].second : own[set].first), own[set].index);
}

void accept(uint set, bool second_pass, uvec2 words) {
    if (second_pass) add_spread(own[set], uintBitsToFloat(words.x));
    if (!second_pass) absorb(own[set], uintBitsToFloat(words.x), words.y);
}

// Pairs that are ever farther apart swap, so that all end with the same bits. Every invocation must call it.
void pool(bool second_pass) {
    uint span = ACROSS;
#ifdef SHUFFLES
    [[unroll]] for (uint near = 1; near < SUBGROUP; near *= 2) {
        if (near >= ACROSS && near < ACROSS * DOWN)
            UNROLLED(set, OWN_SETS)
                accept(set, second_pass, subgroupShuffleXor(offered(set, second_pass), near));
    }
    span = max(span, SUBGROUP);
#endif
    for (; span < ACROSS * DOWN; span *= 2) {
        UNROLLED(set, OWN_SETS) exchanged[set * THREADS + thread] = offered(set, second_pass);
        barrier();
        UNROLLED(set, OWN_SETS) accept(set, second_pass, exchanged[set * THREADS + (thread ^ span)]);
        barrier();
    }
}
