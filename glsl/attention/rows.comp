#version 460
// Attention with an online softmax, for any device. An invocation keeps one query and its output in
// registers, and the whole workgroup reads the same keys and values. Whenever the greatest score rises, what
// has been summed so far is scaled down to match.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "attention/attention.glsl"

layout(constant_id = 66) const uint DEPTH_PIECES = 1;
layout(constant_id = 67) const uint WIDTH_PIECES = 1;
const uint AT_ONCE = 4;  // keys

void main() {
    uint number = workgroup_number(), first_query = peel(number, ceil_div(QUERIES, THREADS)) * THREADS;
    uint query = first_query + gl_LocalInvocationID.x;
    if (number >= BATCH * HEADS || query >= QUERIES) return;
    Head head = head_at(number);

    Lanes own[DEPTH_PIECES], sums[WIDTH_PIECES];
    UNROLLED(piece, DEPTH_PIECES) own[piece] = load_lanes(q, head.q + query * Q_ROW + piece * LANES);
    UNROLLED(piece, WIDTH_PIECES) sums[piece] = splat(0);
    precise float greatest = -INFINITY, total = 0;

    ROLLED for (uint first = 0; first < keys_seen_before(first_query + THREADS); first += AT_ONCE) {
        float own_scores[AT_ONCE], before = greatest;
        UNROLLED(i, AT_ONCE) {
            precise float product = 0;
            UNROLLED(piece, DEPTH_PIECES) {
                Lanes key = load_lanes(k, head.k + min(first + i, KEYS - 1) * K_ROW + piece * LANES);
                UNROLLED(lane, LANES) product = fma(own[piece].at[lane], key.at[lane], product);
            }
            own_scores[i] = score_of(head, query, first + i, product);
            greatest = max(greatest, own_scores[i]);
        }
        float center = center_of(greatest), kept = before == greatest ? 1.0 : weight_of(before, center);
        total *= kept;
        UNROLLED(i, AT_ONCE) {
            float weight = weight_of(own_scores[i], center);
            total += weight;
            UNROLLED(piece, WIDTH_PIECES) {
                Lanes value = load_lanes(v, head.v + min(first + i, KEYS - 1) * V_ROW + piece * LANES);
                UNROLLED(lane, LANES) {
                    precise float sum =
                        fma(weight, value.at[lane], sums[piece].at[lane] * (i == 0 ? kept : 1.0));
                    sums[piece].at[lane] = sum;
                }
            }
        }
    }
    float factor = reciprocal_of(total);
    UNROLLED(piece, WIDTH_PIECES) {
        UNROLLED(lane, LANES) sums[piece].at[lane] *= factor;
        store_lanes(y, head.y + query * Y_ROW + piece * LANES, sums[piece]);
    }
}
