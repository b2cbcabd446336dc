#version 460
// Convolution on the matrix units, with the inputs kept in shared memory for all taps of a plane. A fragment
// is 16 neighbouring columns of a row, and one load of it serves every row of outputs whose window holds it.
// Each subgroup takes its weights straight from memory, and writes y straight from its sums.

#include "common/prelude.glsl"
#include "conv/patch_fragments.glsl"
#include "conv/conv.glsl"
#include "conv/epilogue.glsl"
#include "conv/patch_order.glsl"
#include "conv/patch_input.glsl"

layout(constant_id = 84) const uint OWN_COLUMNS = 16;
layout(constant_id = 85) const uint TILE_COLUMNS = 16;
layout(constant_id = 86) const uint TILE_FILTERS = 64;
layout(constant_id = 87) const uint AHEAD = 1;      // stages of weights on their way
layout(constant_id = 88) const uint PIXEL_RUN = 1;  // neighbours in y that go out as one piece
layout(constant_id = 91) const uint SIDES = 2;      // steps of inputs that shared memory holds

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

void advance_weights() {
    UNROLLED(slot, AHEAD) {
        UNROLLED(tap, STAGE_TAPS) {
            UNROLLED(j, FILTER_FRAGMENTS) weights[slot][tap][j] = weights[slot + 1][tap][j];
        }
    }
}

// Offsets from here can be a part of the load instruction. Those from w cannot, since an index may wrap.
Buffer weights_of(uint step) {
    uint carry, bytes = (first_weight + step * STEP_FRAGMENTS * 32) * 16;
    uint low = uaddCarry(uvec2(w).x, bytes, carry);
    return Buffer(uvec2(low, uvec2(w).y + carry));
}

// The stage may lie in a later column or step. What is fetched past the last one is never multiplied.
void fetch_weights(uint slot, uint step, uint tap_column, uint stage) {
    const uint TERM_FRAGMENTS = TAPS_H * FILTER_FRAGMENTS;
    tap_column += stage / STAGES;
    stage %= STAGES;
    Buffer source = weights_of(min(step + tap_column / TAP_COLUMNS, STEPS - 1));
    uint first_fragment = (tap_column % TAP_COLUMNS * WEIGHT_TERMS + stage / ROW_PHASES) * TERM_FRAGMENTS;
    UNROLLED(tap, STAGE_TAPS) {
        uint row = stage % ROW_PHASES + tap * ROW_PHASES;
        UNROLLED(j, FILTER_FRAGMENTS) {
            uint fragment = first_fragment + row * FILTER_FRAGMENTS + j;
            weights[slot][tap][j] = row < TAPS_H ? Read16(source).at[fragment * 32] : uvec4(0);
        }
    }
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
                InputFragment inputs = load_inputs(first, span, first_tap);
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

// Each part is left to finish every SUM_PARTS-th fragment.
bool finishes(uint i) { return SUM_PARTS == 1 || i % SUM_PARTS == part; }

// Where the part that is so many after the one that finishes a fragment leaves its sums.
uint exchanged_quad(uint i, uint j, uint pair, uint distance) {
    uint fragment = ((along * ACROSS + across) * OWN_FRAGMENTS + i) * FILTER_FRAGMENTS + j;
    return ((fragment * (SUM_PARTS - 1) + distance - 1) * 4 + pair) * 32 + gl_SubgroupInvocationID;
}

void add_parts() {
    UNROLLED(i, OWN_FRAGMENTS) {
        uint distance = (part + SUM_PARTS - i % SUM_PARTS) % SUM_PARTS;
        if (!finishes(i))
            UNROLLED(j, FILTER_FRAGMENTS) {
                UNROLLED(pair, 4) {
                    vec4 total = totals[i][j][pair / 2];
                    quads[exchanged_quad(i, j, pair, distance)] =
                        floatBitsToUint(pair % 2 == 0 ? total.xy : total.zw);
                }
            }
    }
    barrier();
    UNROLLED(i, OWN_FRAGMENTS) {
        if (finishes(i))
            UNROLLED(other, SUM_PARTS - 1) {
                UNROLLED(j, FILTER_FRAGMENTS) {
                    UNROLLED(which, 2) {
                        uvec4 bits = uvec4(quads[exchanged_quad(i, j, 2 * which, other + 1)],
                                           quads[exchanged_quad(i, j, 2 * which + 1, other + 1)]);
                        precise vec4 total = totals[i][j][which] + uintBitsToFloat(bits);
                        totals[i][j][which] = total;
                    }
                }
            }
    }
}

// Where a fragment's pixel lies among 16 neighbouring columns. For runs of 4, an invocation's sums are
// neighbours, with the pairs swapped at every odd t so that the inputs still come from different banks.
uint column_of(uint pixel) {
    uint holder = pixel % 8 / 2;
    return PIXEL_RUN < 4 ? pixel : holder * 4 + (pixel / 8 ^ holder % 2) * 2 + pixel % 2;
}

struct Column {
    uint first_pixel, rows;
};

Column column_at(uint number) {
    uvec3 corner = peel_patch(number, uvec3(1, OWN_ROWS, 1));
    uint rows = number < N && corner.y < OH ? ceil_div(OH - corner.y, DILATION_H) : 0;
    return Column(number * OUTPUT_PIXELS + output_pixel(corner), rows);
}

void deliver_along_filters(uint own_column, uint group, uint own_filter) {
    const uint RUNS = 2 * FILTER_FRAGMENTS / LANES;
    Filters filters[RUNS];
    UNROLLED(run, RUNS) filters[run] = group_filters_at(group, own_filter + filter_of(g, run * LANES));
    UNROLLED(place, 4 * SPANS) {
        Column column = column_at(own_column + place / 2 * 8 + 2 * t + place % 2);
        UNROLLED(row, OWN_ROWS) {
            uint i = row * SPANS + place / 4;
            if (finishes(i) && row < column.rows)
                UNROLLED(run, RUNS) {
                    Lanes lanes;
                    UNROLLED(lane, LANES) {
                        uint n = run * LANES + lane;
                        lanes.at[lane] = totals[i][n / 2][n % 2][place % 4];
                    }
                    emit(filters[run], WHOLE_RUNS, column.first_pixel + row * DILATION_H * OW, lanes);
                }
        }
    }
}

// Into a channels-first y, PIXEL_RUN pixels at a time. LANES is as many.
void deliver_along_pixels(uint own_column, uint group, uint own_filter) {
    UNROLLED(run, 4 * SPANS / PIXEL_RUN) {
        Column column = column_at(own_column + (run * 4 + t) * PIXEL_RUN);
        UNROLLED(n, 2 * FILTER_FRAGMENTS) {
            uint group_filter = own_filter + filter_of(g, n),
                 number = min(group * GROUP_FILTERS + group_filter, K - 1);
            uint first = output_offset(column.first_pixel, number);
            Value own_bias = bias_of(number);
            vec2 parameters = parameters_of(number);
            UNROLLED(row, OWN_ROWS) {
                uint i = row * SPANS + run * PIXEL_RUN / 4;
                vec4 values = totals[i][n / 2][n % 2];
                if ((PIXEL_RUN == 4 ? t : run) % 2 == 1) values = values.zwxy;
                Lanes lanes;
                UNROLLED(lane, LANES) lanes.at[lane] = values[lane % 4];
                if (finishes(i) && row < column.rows && group_filter < GROUP_FILTERS)
                    emit_pixels(own_bias, parameters, first + row * DILATION_H * OW, lanes);
            }
        }
    }
}

void main() {
    uint tile = workgroup_number(), own_filter = peel(tile, PADDED_FILTERS / TILE_FILTERS) * TILE_FILTERS;
    uint first_group = PART_IS_GROUP ? peel(tile, G / PARTS) * PARTS : peel(tile, G);
    uint first_column = tile * TILE_COLUMNS, own_column = first_column + along * OWN_COLUMNS;
    uvec3 patches = patch_counts(uvec3(1, OWN_ROWS, 1));
    if (first_column >= N * patches.x * patches.y * patches.z) return;

    own_filter += across * OWN_FILTERS;
    uint group = PART_IS_GROUP ? first_group + part : first_group;
    uint block = (group * PADDED_FILTERS + own_filter) / OWN_FILTERS * SUM_PARTS + (PART_IS_GROUP ? 0 : part);
    first_weight = block * STEPS * STEP_FRAGMENTS * 32 + gl_SubgroupInvocationID;
    UNROLLED(stage, AHEAD) fetch_weights(stage + 1, 0, 0, stage);
    locate_inputs(first_column, first_group * GROUP_CHANNELS);
    fetch_inputs(0);
    UNROLLED(column, 2 * SPANS) {
        uint cell = (place_of(own_column + column / 2 * 16 + column_of(column % 2 * 8 + g)) -
                     place_of(first_column)) *
                    (COLUMN_STRIDE / PHASES);
        first_quads[column / 2][column % 2] =
            part * OWN_SLICES * SLICE_QUADS + cell * CELL_QUADS + quads_to(0, tap_of(t)) + channel_of(t) / 4;
    }
    UNROLLED(i, OWN_FRAGMENTS) {
        UNROLLED(j, FILTER_FRAGMENTS) sums[i][j] = SumFragment(0.0);
    }
    if (INPUT_TERMS > 1) move_to_totals(true);
    share_inputs(0);
    barrier();

    // The last step fetches and shares its own inputs again. That costs less than a branch, across which the
    // compiler would not spread the loads and stores among the products.
    uint side = 0;
    ROLLED for (uint step = 0; step < STEPS; ++step) {
        if (STEPS > 1) fetch_inputs(min(step + 1, STEPS - 1));
        UNROLLED(tap_column, TAP_COLUMNS) {
            UNROLLED(stage, STAGES) {
                advance_weights();
                fetch_weights(AHEAD, step, tap_column, stage + AHEAD);
                multiply(side, tap_column, stage);
            }
        }
        if (INPUT_TERMS > 1) move_to_totals(false);
        side = (side + 1) % SIDES;
        if (SIDES == 1 && STEPS > 1) barrier();
        if (STEPS > 1) share_inputs(side);
        if (STEPS > 1 || SUM_PARTS > 1) barrier();
    }
    if (INPUT_TERMS == 1) move_to_totals(true);
    if (SUM_PARTS > 1) add_parts();
    if (PIXEL_RUN > 1) deliver_along_pixels(own_column, group, own_filter);
    if (PIXEL_RUN == 1) deliver_along_filters(own_column, group, own_filter);
}
