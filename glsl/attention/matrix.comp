#version 460
// Attention with an online softmax, on matrix units whose fragments lie as in NVIDIA's mma instruction.
//
// A subgroup has 16 queries, and the workgroup passes BLOCK keys and values at a time through shared memory.
// Invocation 4 * g + t holds, of a left factor and of a sum alike, rows g and g + 8 at columns 2t, 2t + 1, 2t
// + 8 and 2t + 9. So the scores become the weights without leaving their registers.

#extension GL_KHR_shader_subgroup_shuffle : require
#include "common/prelude.glsl"
#include "common/fragments.glsl"
#include "attention/attention.glsl"

layout(constant_id = 70) const uint BLOCK = 64;
layout(constant_id = 71) const uint KEY_PIECES =
    8;  // of one row, which is padded with zeros to whole fragments
layout(constant_id = 72) const uint VALUE_PIECES = 8;

const uint KEY_FRAGMENTS = BLOCK / 16, STEPS = KEY_PIECES / 2, OUTPUT_FRAGMENTS = VALUE_PIECES / 2;
const uint ROW_PIECES = KEY_PIECES + VALUE_PIECES,
           STRIDE = ROW_PIECES + 1;  // the spare one spreads the banks
const uint LOADS = (BLOCK * ROW_PIECES + THREADS - 1) / THREADS;

shared uvec4 pieces[BLOCK * STRIDE];  // each key, and then its value

uint thread = gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID;
uint g = gl_SubgroupInvocationID / 4, t = gl_SubgroupInvocationID % 4;
uvec4 fetched[LOADS];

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

void fetch(Head head, uint first_key) {
    UNROLLED(i, LOADS) {
        uint row = i * THREADS + thread, piece = peel(row, ROW_PIECES), key = first_key + row;
        bool is_key = piece < KEY_PIECES;
        uint column = 8 * (is_key ? piece : piece - KEY_PIECES);
        uint offset = (is_key ? head.k + key * K_ROW : head.v + key * V_ROW) + column;
        fetched[i] = uvec4(0);
        if (row < BLOCK && key < KEYS && column < (is_key ? DEPTH : WIDTH))
            fetched[i] = Reads16(is_key ? uvec2(k) : uvec2(v)).at[offset / 8];
    }
}

void main() {
    const uint TILE = THREADS / 2;  // queries
    uint number = workgroup_number(), first_query = peel(number, ceil_div(QUERIES, TILE)) * TILE;
    if (number >= BATCH * HEADS) return;
    Head head = head_at(number);
    uint own_query = first_query + gl_SubgroupID * 16, end = keys_seen_before(first_query + TILE);
    fetch(head, 0);

    LeftFragment queries[STEPS];
    UNROLLED(step, STEPS) {
        uvec4 words = uvec4(0);
        UNROLLED(word, 4) {
            uint query = own_query + row_of(word), column = step * 16 + column_of(word);
            if (query < QUERIES && column < DEPTH)
                words[word] = Read4(q).at[(head.q + query * Q_ROW + column) / 2];
        }
        queries[step] = left_fragment(words);
    }
    SumFragment sums[OUTPUT_FRAGMENTS];
    UNROLLED(j, OUTPUT_FRAGMENTS) sums[j] = SumFragment(0.0);
    precise vec2 greatest = vec2(-INFINITY),
                 totals = vec2(0);  // of both rows; the totals are of its own columns

    ROLLED for (uint first_key = 0; first_key < end; first_key += BLOCK) {
        UNROLLED(i, LOADS) {
            uint row = i * THREADS + thread, piece = peel(row, ROW_PIECES);
            if (row < BLOCK) pieces[row * STRIDE + piece] = fetched[i];
        }
        barrier();
        if (first_key + BLOCK < end) fetch(head, first_key + BLOCK);

        float own_scores[KEY_FRAGMENTS][8];
        vec2 before = greatest;
        UNROLLED(i, KEY_FRAGMENTS) {
            SumFragment products = SumFragment(0.0);
            UNROLLED(step, STEPS) {
                RightFragment keys;
                coopMatLoad(keys, pieces, i * 16 * STRIDE + 2 * step, STRIDE, BY_COLUMNS);
                products = coopMatMulAdd(queries[step], keys, products);
            }
            UNROLLED(element, 8) {
                uint key = first_key + i * 16 + column_of(element / 2) + element % 2;
                own_scores[i][element] =
                    score_of(head, own_query + row_of(element / 2), key, products[element]);
                greatest[element / 4] = max(greatest[element / 4], own_scores[i][element]);
            }
        }
        greatest = max(greatest, subgroupShuffleXor(greatest, 1));
        greatest = max(greatest, subgroupShuffleXor(greatest, 2));
        vec2 centers, kept;
        UNROLLED(row, 2) {
            centers[row] = center_of(greatest[row]);
            kept[row] = before[row] == greatest[row] ? 1.0 : weight_of(before[row], centers[row]);
        }
        totals *= kept;
        UNROLLED(j, OUTPUT_FRAGMENTS) {
            UNROLLED(element, 8) sums[j][element] *= kept[element / 4];
        }

        UNROLLED(i, KEY_FRAGMENTS) {
            uvec4 words;
            UNROLLED(word, 4) {
                float center = centers[word / 2];
                vec2 pair = vec2(weight_of(own_scores[i][2 * word], center),
                                 weight_of(own_scores[i][2 * word + 1], center));
                totals[word / 2] += pair.x + pair.y;
                words[word] = pack_pair(pair);
            }
            LeftFragment weights = left_fragment(words);
            UNROLLED(j, OUTPUT_FRAGMENTS) {
                RightFragment values;
                coopMatLoad(values, pieces, i * 16 * STRIDE + KEY_PIECES + 2 * j, STRIDE, BY_ROWS);
                sums[j] = coopMatMulAdd(weights, values, sums[j]);
            }
        }
        barrier();
    }

    totals += subgroupShuffleXor(totals, 1);
    totals += subgroupShuffleXor(totals, 2);
    vec2 factors = vec2(reciprocal_of(totals.x), reciprocal_of(totals.y));
    UNROLLED(j, OUTPUT_FRAGMENTS) {
        UNROLLED(word, 4) {
            uint query = own_query + row_of(word), column = j * 16 + column_of(word);
            uint bits = pack_pair(vec2(sums[j][2 * word], sums[j][2 * word + 1]) * factors[word / 2]);
            if (query < QUERIES && column < WIDTH) Write4(y).at[(head.y + query * Y_ROW + column) / 2] = bits;
        }
    }
}
