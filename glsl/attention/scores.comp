#version 460
// The first half of the naive kernel: one score to an invocation, as [batch][head][query][key].

#include "common/prelude.glsl"
#include "attention/attention.glsl"

void main() {
    uint number = invocation_number(), key = peel(number, KEYS), query = peel(number, QUERIES);
    if (number >= BATCH * HEADS) return;
    Head head = head_at(number);
    precise float product = 0;
    for (uint column = 0; column < DEPTH; ++column)
        product =
            fma(load(q, head.q + query * Q_ROW + column), load(k, head.k + key * K_ROW + column), product);
    Write4(scores).at[invocation_number()] = floatBitsToUint(score_of(head, query, key, product));
}
