#version 460
// The second half of the naive kernel: one output to an invocation, from its query's scores.

#include "common/prelude.glsl"
#include "attention/attention.glsl"

void main() {
    uint number = invocation_number(), column = peel(number, WIDTH), first = number * KEYS;
    uint query = peel(number, QUERIES);
    if (number >= BATCH * HEADS) return;
    Head head = head_at(number);
    float greatest = -INFINITY;
    for (uint key = 0; key < KEYS; ++key) greatest = max(greatest, load_float32(scores, first + key));
    precise float total = 0, sum = 0;
    for (uint key = 0; key < KEYS; ++key) {
        float weight = weight_of(load_float32(scores, first + key), center_of(greatest));
        total += weight;
        sum = fma(weight, load(v, head.v + key * V_ROW + column), sum);
    }
    store(y, head.y + query * Y_ROW + column, sum * reciprocal_of(total));
}
