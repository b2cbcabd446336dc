#version 460
// Attention with an online softmax, on matrix units whose fragments lie as in NVIDIA's mma instruction.
//
// A subgroup has 16 queries, and the workgroup passes BLOCK keys and values at a time through shared memory.
// Invocation 4 * g + t holds, of a left factor and of a sum alike, rows g and g + 8 at the four columns
// 2t, 2t + 1, 2t + 8 and 2t + 9. So the scores become the weights without leaving their registers.

#define ORDERED_LOADS
#define HAS_INT64
#extension GL_KHR_shader_subgroup_shuffle : require
#include "common/prelude.glsl"
#include "common/fragments.glsl"
#include "attention/attention.glsl"

layout(constant_id = 70) const uint BLOCK = 64;
// Of one row, which is padded with zeros to whole fragments.
layout(constant_id = 71) const uint KEY_PIECES = 8;
layout(constant_id = 72) const uint VALUE_PIECES = 8;
layout(constant_id = 74) const bool PLAIN = false;  // there is no mask, and the scale is positive

const uint KEY_FRAGMENTS = BLOCK / 16, STEPS = KEY_PIECES / 2, OUTPUT_FRAGMENTS = VALUE_PIECES / 2;
const uint ROW_PIECES = KEY_PIECES + VALUE_PIECES,
           STRIDE = ROW_PIECES + 1;  // the spare one spreads the banks
const uint ROWS_AT_ONCE = THREADS / ROW_PIECES, LOADS = (BLOCK + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE;

shared uvec4 pieces[2 * BLOCK * STRIDE];  // on either side each key, and then its value

uint thread = gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID;
uint g = gl_SubgroupInvocationID / 4, t = gl_SubgroupInvocationID % 4;
uint fetched_row = thread / ROW_PIECES, fetched_piece = thread % ROW_PIECES;
Head head;
uint own_query, first_piece = 0;  // of the side in use

uvec4 fetched[LOADS];
LeftFragment queries[STEPS];
SumFragment sums[OUTPUT_FRAGMENTS];
vec2 greatest, totals;  // of both rows. The totals are of the invocation's own columns

#if IN == FLOAT16
Factor factor_in(uint word, uint which) { return unpackFloat2x16(word)[which]; }
#else
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
Factor factor_in(uint word, uint which) { return uintBitsToBFloat16EXT(unpackUint2x16(word)[which]); }
#endif

// Word w has elements 2w and 2w + 1.
uint row_of(uint word) { return g + word / 2 * 8; }
uint column_of(uint word) { return 2 * t + word % 2 * 8; }

LeftFragment left_fragment(uvec4 words) {
    LeftFragment fragment;
    UNROLLED(element, 8) fragment[element] = factor_in(words[element / 2], element % 2);
    return fragment;
}

bool fetches(uint load) {
    return (THREADS % ROW_PIECES == 0 || fetched_row < ROWS_AT_ONCE) &&
           ((load + 1) * ROWS_AT_ONCE <= BLOCK || load * ROWS_AT_ONCE + fetched_row < BLOCK);
}

// A row past the last key repeats that one, and gets no weight.
void fetch(uint first_key) {
    bool is_key = fetched_piece < KEY_PIECES;
    uint piece = is_key ? fetched_piece : fetched_piece - KEY_PIECES;
    uint stride = (K_ROW == V_ROW || is_key ? K_ROW : V_ROW) / 8;
    Buffer source = Buffer(is_key ? moved(k, 2 * head.k + 16 * piece) : moved(v, 2 * head.v + 16 * piece));
    bool exists = DEPTH % 16 == 0 && WIDTH % 16 == 0 || 8 * piece < (is_key ? DEPTH : WIDTH);
    UNROLLED(i, LOADS) {
        uint key = min(first_key + i * ROWS_AT_ONCE + fetched_row, KEYS - 1);
        fetched[i] = uvec4(0);
        if (exists) fetched[i] = Read16(source).at[key * stride];
    }
}

uint query_of(uint word) { return own_query + row_of(word); }

// Plain scores are left unscaled until here, which saves an instruction for each.
float weight_from(float score, float center) {
    precise float exponent = (score - center) * (scale * 1.44269504);
    return PLAIN ? exp2(exponent) : weight_of(score, center);
}

// Turns a block's scores into weights, and scales down what has been summed by as much as the greatest has
// risen.
void weigh(inout float own_scores[KEY_FRAGMENTS][8]) {
    vec2 before = greatest, after = before, centers, kept;
    UNROLLED(i, KEY_FRAGMENTS) {
        UNROLLED(element, 8) after[element / 4] = max(after[element / 4], own_scores[i][element]);
    }
    after = max(after, subgroupShuffleXor(after, 1));
    greatest = after = max(after, subgroupShuffleXor(after, 2));
    UNROLLED(row, 2) {
        centers[row] = center_of(after[row]);
        kept[row] = before[row] == after[row] ? 1.0 : weight_from(before[row], centers[row]);
    }
    precise vec2 total = totals * kept;
    UNROLLED(i, KEY_FRAGMENTS) {
        UNROLLED(element, 8) {
            own_scores[i][element] = weight_from(own_scores[i][element], centers[element / 4]);
            total[element / 4] += own_scores[i][element];
        }
    }
    totals = total;
    UNROLLED(j, OUTPUT_FRAGMENTS) {
        UNROLLED(element, 8) sums[j][element] *= kept[element / 4];
    }
}

// Where some key is hidden from some query, the block is `partial`.
void attend(uint first_key, bool partial) {
    float own_scores[KEY_FRAGMENTS][8];
    UNROLLED(i, KEY_FRAGMENTS) {
        SumFragment products = SumFragment(0.0);
        UNROLLED(step, STEPS) {
            RightFragment keys;
            coopMatLoad(keys, pieces, first_piece + (i * 16 * STRIDE + 2 * step), STRIDE, BY_COLUMNS);
            products = coopMatMulAdd(queries[step], keys, products);
        }
        UNROLLED(element, 8) own_scores[i][element] = products[element];
    }
    if (partial) {
        UNROLLED(n, KEY_FRAGMENTS * 8) {
            uint element = n % 8, i = n / 8;
            uint query = query_of(element / 2),
                 key = first_key + i * 16 + column_of(element / 2) + element % 2;
            float product = own_scores[i][element];
            own_scores[i][element] = !PLAIN                              ? score_of(head, query, key, product)
                                     : key < keys_seen_before(query + 1) ? product
                                                                         : -INFINITY;
        }
    }
    weigh(own_scores);
    UNROLLED(i, KEY_FRAGMENTS) {
        uvec4 words;
        UNROLLED(word, 4) words[word] = pack_pair(vec2(own_scores[i][2 * word], own_scores[i][2 * word + 1]));
        LeftFragment weights = left_fragment(words);
        UNROLLED(j, OUTPUT_FRAGMENTS) {
            RightFragment values;
            coopMatLoad(values, pieces, first_piece + (i * 16 * STRIDE + KEY_PIECES + 2 * j), STRIDE,
                        BY_ROWS);
            sums[j] = coopMatMulAdd(weights, values, sums[j]);
        }
    }
}

void start() {
    UNROLLED(step, STEPS) {
        uvec4 words = uvec4(0);
        UNROLLED(word, 4) {
            uvec2 row = moved(q, 2 * (head.q + min(query_of(word), QUERIES - 1) * Q_ROW + 2 * t));
            if (DEPTH % 16 == 0 || step * 16 + word % 2 * 8 < DEPTH)
                words[word] = Reads4(row).at[step * 8 + word % 2 * 4];
        }
        queries[step] = left_fragment(words);
    }
    UNROLLED(j, OUTPUT_FRAGMENTS) sums[j] = SumFragment(0.0);
    greatest = vec2(-INFINITY), totals = vec2(0);
}

void store_row(uint query, uint words[VALUE_PIECES]) {
    if (query >= QUERIES) return;
    uvec2 row = moved(y, 2 * (head.y + query * Y_ROW + 2 * t));
    UNROLLED(piece, VALUE_PIECES) {
        if (8 * piece < WIDTH) Writes4(row).at[4 * piece] = words[piece];
    }
}

void finish() {
    vec2 total = totals + subgroupShuffleXor(totals, 1);
    total += subgroupShuffleXor(total, 2);
    vec2 factors = vec2(reciprocal_of(total.x), reciprocal_of(total.y));
    uint words[2][VALUE_PIECES];
    UNROLLED(j, OUTPUT_FRAGMENTS) {
        UNROLLED(word, 4) {
            vec2 pair = vec2(sums[j][2 * word], sums[j][2 * word + 1]) * factors[word / 2];
            words[word / 2][2 * j + word % 2] = pack_pair(pair);
        }
    }
    store_row(query_of(0), words[0]);
    store_row(query_of(2), words[1]);
}

// Puts the block that was fetched into shared memory, and asks for the next.
void advance(uint first_key) {
    first_piece = BLOCK * STRIDE - first_piece;
    UNROLLED(i, LOADS) {
        uint place = first_piece + fetched_row * STRIDE + fetched_piece;
        if (fetches(i)) pieces[place + i * ROWS_AT_ONCE * STRIDE] = fetched[i];
    }
    fetch(first_key + BLOCK);
    barrier();
}

void main() {
    const uint TILE = THREADS / 2;  // queries
    uint number = workgroup_number(), tiles = ceil_div(QUERIES, TILE);
    // Under `causal`, the last have the most work.
    uint first_query = (tiles - 1 - peel(number, tiles)) * TILE;
    if (number >= BATCH * HEADS) return;
    head = head_at(number);
    own_query = first_query + gl_SubgroupID * 16;
    fetch(0);
    start();
    // Most blocks have a loop of their own, since any branch in it costs copies of all the sums.
    uint whole_end = PLAIN ? keys_seen_before(first_query + 1) / BLOCK * BLOCK : 0;
    ROLLED for (uint first_key = 0; first_key < whole_end; first_key += BLOCK) {
        advance(first_key);
        attend(first_key, false);
    }
    uint end = keys_seen_before(first_query + TILE), own_end = keys_seen_before(own_query + 16);
    ROLLED for (uint first_key = whole_end; first_key < end; first_key += BLOCK) {
        advance(first_key);
        if (CAUSAL == 0 || first_key < own_end) attend(first_key, true);
    }
    finish();
}
