#version 460
// Convolution on the matrix units, with the inputs kept in shared memory for all taps of a plane. A fragment
// is 16 neighbouring columns of a row, and one load of it serves every row of outputs whose window holds it.
// Each subgroup takes its weights straight from memory, and writes y straight from its sums.

#define ORDERED_LOADS
#define HAS_INT64
#include "common/prelude.glsl"
#include "common/mma.glsl"
#include "conv/conv.glsl"
#include "conv/epilogue.glsl"
#include "conv/patch_order.glsl"
#include "conv/patch_input.glsl"

layout(constant_id = 84) const uint OWN_COLUMNS = 16;
layout(constant_id = 86) const uint TILE_FILTERS = 64;
layout(constant_id = 87) const uint AHEAD = 1;              // stages of weights on their way
layout(constant_id = 88) const uint PIXEL_LANES = 0;        // invocations along a row of a channels-first y
layout(constant_id = 91) const uint SIDES = 2;              // steps of inputs in shared memory; 0 with DIRECT
layout(constant_id = 92) const bool WEIGHTS_FIRST = false;  // a step asks for weights before its inputs

const uint SPANS = OWN_COLUMNS / 16, OWN_FRAGMENTS = OWN_ROWS * SPANS;
const uint ACROSS = TILE_FILTERS / OWN_FILTERS, ALONG = TILE_COLUMNS / OWN_COLUMNS;  // subgroups
// A stage has the weights that meet the same rows of inputs: every ROW_STRIDE-th tap of a column.
const uint ROW_PHASES = ROW_STRIDE < TAPS_H ? ROW_STRIDE : TAPS_H;
const uint STAGE_TAPS = (TAPS_H + ROW_PHASES - 1) / ROW_PHASES;
const uint TAP_COLUMNS = OWN_SLICES * ROW_FRAGMENTS,
           STAGES = WEIGHT_TERMS * ROW_PHASES;  // of a step; of a column

uint g = gl_SubgroupInvocationID / 4, t = gl_SubgroupInvocationID % 4;
uint across = gl_SubgroupID % ACROSS, along = gl_SubgroupID / ACROSS % ALONG;
uint part = PARTS == 1 ? 0 : gl_SubgroupID / (ACROSS * ALONG);

uint first_weight;           // in pieces
uint first_quads[SPANS][2];  // of the invocation's two pixels in each fragment
uvec4 weights[AHEAD + 1][STAGE_TAPS][FILTER_FRAGMENTS];
SumFragment sums[OWN_FRAGMENTS][FILTER_FRAGMENTS];
vec4 totals[OWN_FRAGMENTS][FILTER_FRAGMENTS][2];

#ifdef DIRECT
#include "conv/patch_direct_input.glsl"
#endif

// The stage may lie in a later column or step. What is fetched past the last one is never multiplied.
void fetch_weights(uint slot, uint step, uint tap_column, uint stage) {
    const uint TERM_FRAGMENTS = TAPS_H * FILTER_FRAGMENTS;
    tap_column += stage / STAGES;
    stage %= STAGES;
    Buffer source = Buffer(moved(
        w, (first_weight + min(step + tap_column / TAP_COLUMNS, STEPS - 1) * STEP_FRAGMENTS * 32) * 16));
    uint first_fragment = (tap_column % TAP_COLUMNS * WEIGHT_TERMS + stage / ROW_PHASES) * TERM_FRAGMENTS;
    UNROLLED(tap, STAGE_TAPS) {
        uint row = stage % ROW_PHASES + tap * ROW_PHASES;
        UNROLLED(j, FILTER_FRAGMENTS) {
            uint fragment = first_fragment + row * FILTER_FRAGMENTS + j;
            weights[slot][tap][j] = row < TAPS_H ? Read16(source).at[fragment * 32] : uvec4(0);
        }
    }
}

// Puts this stage's weights first, and asks for those of a later one.
void next_weights(uint step, uint tap_column, uint stage) {
    UNROLLED(slot, AHEAD) {
        UNROLLED(tap, STAGE_TAPS) {
            UNROLLED(j, FILTER_FRAGMENTS) weights[slot][tap][j] = weights[slot + 1][tap][j];
        }
    }
    fetch_weights(AHEAD, step, tap_column, stage + AHEAD);
}

// A tap past the window's end has a weight of zero, which must not meet an infinity.
InputFragment load_inputs(uint first, uint span, uint first_tap) {
    uvec2 one = uvec2(0), other = uvec2(0);
    if (FRAGMENT_TAPS == 1 || first_tap + FRAGMENT_TAPS <= TAPS_W || first_tap + tap_of(t) < TAPS_W) {
        one = quads[first_quads[span][0] + first];
        other = quads[first_quads[span][1] + first];
    }
    return input_fragment(one, other);
}

// NVIDIA's compiler unrolls these loops only while the one condition is inside them all. Left rolled, they
// would move the sums from registers to memory, at ten times the cost.
void multiply(uint side, uint tap_column, uint stage) {
    uint phase = stage % ROW_PHASES, weight_term = stage / ROW_PHASES;
    uint slice = tap_column / ROW_FRAGMENTS, first_tap = tap_column % ROW_FRAGMENTS * FRAGMENT_TAPS;
    UNROLLED(input_term, INPUT_TERMS) {
        UNROLLED(n, OWN_ROWS + STAGE_TAPS - 1) {
            uint row = min(phase + n * ROW_STRIDE, INPUT_ROWS - 1);
            uint first =
                side * SIDE_QUADS + input_term * TERM_QUADS + slice * SLICE_QUADS + quads_to(row, first_tap);
            UNROLLED(span, SPANS) {
#ifdef DIRECT
                InputFragment inputs = direct_inputs(slice, span);
#else
                InputFragment inputs = load_inputs(first, span, first_tap);
#endif
                UNROLLED(tap, STAGE_TAPS) {
                    uint i = (n - tap) * SPANS + span;
                    UNROLLED(j, FILTER_FRAGMENTS) {
                        // The product of the two last terms is too small to matter.
                        if (n - tap < OWN_ROWS && phase + tap * ROW_PHASES < TAPS_H &&
                            input_term + weight_term < WEIGHT_TERMS)
                            sums[i][j] =
                                coopMatMulAdd(weight_fragment(weights[0][tap][j]), inputs, sums[i][j]);
                    }
                }
            }
        }
    }
}

// The matrix units truncate as they add, so SPLIT moves each step's sums to totals that round.
void move_to_totals(bool are_first) {
    UNROLLED(i, OWN_FRAGMENTS) {
        UNROLLED(j, FILTER_FRAGMENTS) {
            UNROLLED(which, 2) {
                precise vec4 total =
                    are_first ? sums_of(sums[i][j], which) : totals[i][j][which] + sums_of(sums[i][j], which);
                totals[i][j][which] = total;
            }
            sums[i][j] = SumFragment(0.0);
        }
    }
}

#include "conv/patch_output.glsl"

void main() {
    uint tile = workgroup_number(), own_filter = peel(tile, PADDED_FILTERS / TILE_FILTERS) * TILE_FILTERS;
    uint first_group = PART_IS_GROUP ? peel(tile, G / PARTS) * PARTS : peel(tile, G);
    uint first_column = tile * TILE_COLUMNS, own_column = first_column + along * OWN_COLUMNS;
    if (first_column >= COLUMNS) return;

    own_filter += across * OWN_FILTERS;
    uint group = PART_IS_GROUP ? first_group + part : first_group;
    uint block = (group * PADDED_FILTERS + own_filter) / OWN_FILTERS * SUM_PARTS + (PART_IS_GROUP ? 0 : part);
    first_weight = block * STEPS * STEP_FRAGMENTS * 32 + gl_SubgroupInvocationID;
    UNROLLED(stage, AHEAD) fetch_weights(stage + 1, 0, 0, stage);
#ifdef DIRECT
    locate_direct_inputs(own_column, group);
    fetch_direct_inputs(0, 0);
#else
    locate_inputs(first_column, first_group * GROUP_CHANNELS);
    fetch_inputs(0);
#endif
    if (PIXEL_LANES == 0 && ADDENDS_COME_EARLY) fetch_addends(own_column, group, own_filter);
    UNROLLED(column, 2 * SPANS) {
        // Under a window one tap wide, the columns share a register for their address.
        uint plain = TAPS_W > 1 ? 0 : column * 8;
        uint cell = cell_of(own_column + column * 8 - plain + g, first_column);
        first_quads[column / 2][column % 2] = part * OWN_SLICES * SLICE_QUADS + quad_of(cell, channel_of(t)) +
                                              quads_to(0, tap_of(t)) + plain * CELL_QUADS;
    }
    UNROLLED(i, OWN_FRAGMENTS) {
        UNROLLED(j, FILTER_FRAGMENTS) sums[i][j] = SumFragment(0.0);
    }
    if (INPUT_TERMS > 1) move_to_totals(true);

    // The next step's inputs are asked for before the barrier, or the compiler would put that off until the
    // products are done. The last step fetches its own again, which costs less than a branch.
    uint side = 0;
    ROLLED for (uint step = 0; step < STEPS; ++step) {
#ifdef DIRECT
        UNROLLED(slice, OWN_SLICES) {
            next_weights(step, slice, 0);
            if (slice % 2 == 0) fetch_direct_inputs(step, slice + 2);
            multiply(0, slice, 0);
        }
#else
        if (WEIGHTS_FIRST) next_weights(step, 0, 0);
        share_inputs(side);
        if (STEPS > 1) fetch_inputs(min(step + 1, STEPS - 1));
        barrier();
        UNROLLED(tap_column, TAP_COLUMNS) {
            UNROLLED(stage, STAGES) {
                if (!WEIGHTS_FIRST || tap_column + stage > 0) next_weights(step, tap_column, stage);
                multiply(side, tap_column, stage);
            }
        }
        if (INPUT_TERMS > 1) move_to_totals(false);
        side = (side + 1) % SIDES;
        if (SIDES == 1 && STEPS > 1) barrier();
#endif
    }
    if (INPUT_TERMS == 1) move_to_totals(true);
    if (SIDES > 0 && (SUM_PARTS > 1 || PIXEL_LANES > 0) && (STEPS == 1 || SIDES > 1)) barrier();
    if (PIXEL_LANES > 0) {
        deliver_along_pixels(own_column, group, own_filter);
    } else {
        if (!ADDENDS_COME_EARLY) fetch_addends(own_column, group, own_filter);
        if (SUM_PARTS > 1) add_parts();
        deliver_along_filters(own_column);
    }
}
