#version 460
// Convolution on the matrix units, with the inputs kept in shared memory for all taps of a plane. A fragment
// is 16 neighbouring columns of a row, and one load of it serves every row of outputs whose window holds it.
// Each subgroup takes its weights straight from memory, and writes y straight from its sums.
//
// No loop here has a `continue`: NVIDIA's compiler would leave it rolled, and the sums in memory.

#include "common/prelude.glsl"
#include "conv/mma.glsl"
#include "conv/conv.glsl"
#include "conv/epilogue.glsl"
#include "conv/patch_order.glsl"
#include "conv/patch_input.glsl"

layout(constant_id = 84) const uint OWN_COLUMNS = 16;
layout(constant_id = 85) const uint TILE_COLUMNS = 16;
layout(constant_id = 86) const uint TILE_FILTERS = 64;
layout(constant_id = 87) const uint AHEAD = 1;  // stages of weights on their way

const uint SPANS = OWN_COLUMNS / 16, OWN_FRAGMENTS = OWN_ROWS * SPANS;
const uint ACROSS = TILE_FILTERS / OWN_FILTERS, ALONG = TILE_COLUMNS / OWN_COLUMNS;  // subgroups
// A stage has the weights that meet the same rows of inputs: every ROW_STRIDE-th tap of a column.
const uint ROW_PHASES = ROW_STRIDE < TAPS_H ? ROW_STRIDE : TAPS_H;
const uint STAGE_TAPS = (TAPS_H + ROW_PHASES - 1) / ROW_PHASES;
const uint STAGES = OWN_SLICES * ROW_FRAGMENTS * WEIGHT_TERMS * ROW_PHASES;  // of a step

uint g = gl_SubgroupInvocationID / 4, t = gl_SubgroupInvocationID % 4;
uint across = gl_SubgroupID % ACROSS, along = gl_SubgroupID / ACROSS % ALONG;
uint part = PARTS == 1 ? 0 : gl_SubgroupID / (ACROSS * ALONG);

uint first_weight;           // in pieces
uint first_quads[SPANS][2];  // of the invocation's two rows in each fragment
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

// The stage may lie in a later step. What is fetched past the last one is never multiplied.
void fetch_weights(uint slot, uint step, uint stage) {
    uint first = first_weight + min(step + stage / STAGES, STEPS - 1) * STEP_FRAGMENTS * 32;
    stage %= STAGES;
    UNROLLED(tap, STAGE_TAPS) {
        uint row = stage % ROW_PHASES + tap * ROW_PHASES;
        UNROLLED(j, FILTER_FRAGMENTS) {
            uint fragment = (stage / ROW_PHASES * TAPS_H + row) * FILTER_FRAGMENTS + j;
            weights[slot][tap][j] = row < TAPS_H ? Read16(w).at[first + fragment * 32] : uvec4(0);
        }
    }
}

// A tap past the window's end has a weight of zero, which must not meet an infinity.
InputFragment load_inputs(uint first, uint span, uint first_tap) {
    uvec2 upper = uvec2(0), lower = uvec2(0);
    if (first_tap + FRAGMENT_TAPS <= TAPS_W || first_tap + tap_of(t) < TAPS_W) {
        upper = quads[first_quads[span][0] + first];
        lower = quads[first_quads[span][1] + first];
    }
    return input_fragment(upper, lower);
}

// Adds the n-th of the rows that a stage meets to each row of outputs whose window holds it.
void multiply_row(uint first, uint first_tap, uint phase, uint n) {
    UNROLLED(span, SPANS) {
        InputFragment inputs = load_inputs(first, span, first_tap);
        UNROLLED(tap, STAGE_TAPS) {
            uint i = (n - tap) * SPANS + span;
            if (n - tap < OWN_ROWS && phase + tap * ROW_PHASES < TAPS_H) {
                UNROLLED(j, FILTER_FRAGMENTS)
                    sums[i][j] = coopMatMulAdd(inputs, weight_fragment(weights[0][tap][j]), sums[i][j]);
            }
        }
    }
}

void multiply(uint side, uint stage) {
    uint slice = stage, phase = peel(slice, ROW_PHASES), weight_term = peel(slice, WEIGHT_TERMS);
    uint first_tap = peel(slice, ROW_FRAGMENTS) * FRAGMENT_TAPS;
    UNROLLED(input_term, INPUT_TERMS) {
        UNROLLED(n, OWN_ROWS + STAGE_TAPS - 1) {
            uint row = phase + n * ROW_STRIDE;
            uint first = side + input_term * TERM_QUADS + slice * SLICE_QUADS + quads_to(row, first_tap);
            // The product of the two last terms is too small to matter.
            if (row < INPUT_ROWS && input_term + weight_term < WEIGHT_TERMS)
                multiply_row(first, first_tap, phase, n);
        }
    }
}

// The matrix units truncate as they add, so SPLIT moves each step's sums to totals that round.
void move_to_totals(bool are_first) {
    UNROLLED(i, OWN_FRAGMENTS) {
        UNROLLED(j, FILTER_FRAGMENTS) {
            UNROLLED(row, 2) {
                precise vec4 total = are_first ? sums_in_row(sums[i][j], row)
                                               : totals[i][j][row] + sums_in_row(sums[i][j], row);
                totals[i][j][row] = total;
            }
            sums[i][j] = SumFragment(0.0);
        }
    }
}

// Each part is left to finish every SUM_PARTS-th fragment.
bool finishes(uint i) { return SUM_PARTS == 1 || i % SUM_PARTS == part; }

// Where the part that is so many after the one that finishes a fragment leaves its sums.
uint handed_quad(uint i, uint j, uint pair, uint distance) {
    uint fragment = ((along * ACROSS + across) * OWN_FRAGMENTS + i) * FILTER_FRAGMENTS + j;
    return ((fragment * (SUM_PARTS - 1) + distance - 1) * 4 + pair) * 32 + gl_SubgroupInvocationID;
}

void hand_over(uint i) {
    uint distance = (part + SUM_PARTS - i % SUM_PARTS) % SUM_PARTS;
    UNROLLED(j, FILTER_FRAGMENTS) {
        UNROLLED(row, 2) {
            quads[handed_quad(i, j, 2 * row, distance)] = floatBitsToUint(totals[i][j][row].xy);
            quads[handed_quad(i, j, 2 * row + 1, distance)] = floatBitsToUint(totals[i][j][row].zw);
        }
    }
}

void take_over(uint i, uint distance) {
    UNROLLED(j, FILTER_FRAGMENTS) {
        UNROLLED(row, 2) {
            uvec4 bits = uvec4(quads[handed_quad(i, j, 2 * row, distance)],
                               quads[handed_quad(i, j, 2 * row + 1, distance)]);
            precise vec4 total = totals[i][j][row] + uintBitsToFloat(bits);
            totals[i][j][row] = total;
        }
    }
}

void add_parts() {
    UNROLLED(i, OWN_FRAGMENTS) {
        if (!finishes(i)) hand_over(i);
    }
    barrier();
    UNROLLED(i, OWN_FRAGMENTS) {
        if (finishes(i))
            UNROLLED(other, SUM_PARTS - 1) take_over(i, other + 1);
    }
}

const uint RUNS = 4 * FILTER_FRAGMENTS / LANES;  // of filters, in one invocation
Filters filters[RUNS];

void deliver_pixel(uint pixel, uint i, uint fragment_row) {
    UNROLLED(run, RUNS) {
        Lanes lanes;
        UNROLLED(lane, LANES) {
            uint n = run * LANES + lane;
            lanes.at[lane] = totals[i][n / 4][fragment_row][n % 4];
        }
        emit(filters[run], WHOLE_RUNS, pixel, lanes);
    }
}

void deliver(uint own_column, uint group, uint own_filter) {
    UNROLLED(run, RUNS) filters[run] = group_filters_at(group, own_filter + filter_of(t, run * LANES));
    UNROLLED(column, 2 * SPANS) {
        uint image = own_column + column * 8 + g;
        uvec3 corner = peel_patch(image, uvec3(1, OWN_ROWS, 1));
        uint first_pixel = image * OUTPUT_PIXELS + output_pixel(corner);
        UNROLLED(row, OWN_ROWS) {
            uint i = row * SPANS + column / 2;
            if (finishes(i) && image < N && corner.y + row * DILATION_H < OH) {
                deliver_pixel(first_pixel + row * DILATION_H * OW, i, column % 2);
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
    UNROLLED(stage, AHEAD) fetch_weights(stage + 1, 0, stage);
    locate_inputs(first_column, first_group * GROUP_CHANNELS);
    fetch_inputs(0);
    UNROLLED(column, 2 * SPANS) {
        uint cell =
            (place_of(own_column + column * 8 + g) - place_of(first_column)) * (COLUMN_STRIDE / PHASES);
        first_quads[column / 2][column % 2] =
            part * OWN_SLICES * SLICE_QUADS + cell * CELL_QUADS + quads_to(0, tap_of(t)) + channel_of(t) / 4;
    }
    UNROLLED(i, OWN_FRAGMENTS) {
        UNROLLED(j, FILTER_FRAGMENTS) sums[i][j] = SumFragment(0.0);
    }
    if (INPUT_TERMS > 1) move_to_totals(true);
    share_inputs(0);
    barrier();

    uint side = 0;
    ROLLED for (uint step = 0; step < STEPS; ++step) {
        if (step + 1 < STEPS) fetch_inputs(step + 1);
        UNROLLED(stage, STAGES) {
            advance_weights();
            fetch_weights(AHEAD, step, stage + AHEAD);
            multiply(side, stage);
        }
        if (INPUT_TERMS > 1) move_to_totals(false);
        side = SIDE_QUADS - side;
        if (step + 1 < STEPS) share_inputs(side);
        if (step + 1 < STEPS || SUM_PARTS > 1) barrier();
    }
    if (INPUT_TERMS == 1) move_to_totals(true);
    if (SUM_PARTS > 1) add_parts();
    deliver(own_column, group, own_filter);
}
