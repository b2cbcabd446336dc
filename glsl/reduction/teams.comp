#version 460
// Reduces the middle axis of x as [OUTER, LENGTH, INNER]. A team holds its part in registers, so a softmax or
// a norm whose sets are not split reads x once, and is one dispatch.
//
// The lanes of a piece are neighbouring columns or, if there is only one column, neighbours in it.

#ifdef SHUFFLES
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#include "common/prelude.glsl"
#include "reduction/statistic.glsl"
#include "reduction/normalize.glsl"

layout(constant_id = 66) const bool ONE_COLUMN = true;
layout(constant_id = 67) const uint MOST_HELD = 4;  // pieces
const uint OWN_SETS = ONE_COLUMN ? 1 : LANES, PIECE_ROWS = ONE_COLUMN ? LANES : 1;

#include "reduction/team.glsl"

SIZE(24, OUTER);
SIZE(25, INNER);
SIZE(26, HELD);

void main() {
    uint team = thread, across = peel(team, ACROSS), down = peel(team, DOWN);
    team += workgroup_number() * (THREADS / (ACROSS * DOWN));
    uint column = (peel(team, ceil_div(INNER, ACROSS * OWN_SETS)) * ACROSS + across) * OWN_SETS;
    uint split = peel(team, SPLITS), begin = split * CHUNK, end = min(begin + CHUNK, LENGTH);
    // A team past the end repeats another's work, and stores nothing. With no branch, all loads start
    // together.
    bool has_work = team < OUTER && column < INNER, is_full = SPLITS * CHUNK == LENGTH;
    if (!has_work) team = column = 0;
#define row_at(piece) (begin + ((piece) * DOWN + down) * PIECE_ROWS)
#define holds(piece) ((piece) < HELD && (is_full || row_at(piece) < end))
#define offset_at(piece) (holds(piece) ? (team * LENGTH + row_at(piece)) * INNER + column : 0)

    bool finishes = NORMALIZES && SPLITS * FOLD == 1;
    uvec4 pieces[MOST_HELD];
    UNROLLED(piece, MOST_HELD) pieces[piece] = load_packed(x, offset_at(piece));
    Affine first_affine;  // its latency hides behind that of x
    if (finishes) first_affine = affine_at(offset_at(0));
    UNROLLED(set, OWN_SETS) own[set] = nothing();
    UNROLLED(piece, MOST_HELD) {
        UNROLLED(lane, LANES) {
            if (holds(piece))
                absorb(own[lane % OWN_SETS], unpack(pieces[piece], lane), row_at(piece) + lane % PIECE_ROWS);
        }
    }
    if (OPERATION != RMS_NORM) pool(false);
    if (NORMALIZES) {
        float centers[OWN_SETS];
        UNROLLED(set, OWN_SETS) centers[set] = center_of(own[set], end - begin);
        UNROLLED(piece, MOST_HELD) {
            UNROLLED(lane, LANES) {
                uint set = lane % OWN_SETS;
                if (holds(piece) && !is_left_out(own[set], row_at(piece) + lane % PIECE_ROWS))
                    add_spread(own[set], spread(unpack(pieces[piece], lane), centers[set]));
            }
        }
        pool(true);
    }

    if (!has_work) return;
    if (finishes) {
        vec2 lane_factors[16 / BYTES(IN)];
        UNROLLED(lane, LANES)
            lane_factors[lane] = lane < OWN_SETS ? factors_of(own[lane % OWN_SETS]) : lane_factors[0];
        UNROLLED(piece, MOST_HELD) {
            Affine affine = piece == 0 ? first_affine : affine_at(offset_at(piece));
            if (holds(piece))
                store_normalized(offset_at(piece), unpack_lanes(pieces[piece]), affine, lane_factors);
        }
    } else if (down == 0) {
        UNROLLED(set, OWN_SETS) {
            if (SPLITS * FOLD == 1) store_reduced(team * INNER + column + set, own[set]);
            if (SPLITS * FOLD > 1) store_partial((team * INNER + column + set) * SPLITS + split, own[set]);
        }
    }
}
