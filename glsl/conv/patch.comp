#version 460
// Convolution on the matrix units, with the inputs kept in shared memory for all taps of a plane. A fragment
// is 16 neighbouring columns of a row, and one load of it serves every row of outputs whose window holds it.
// Each subgroup takes its weights straight from memory, and writes y straight from its sums.

#include "common/prelude.glsl"
#include "common/written_out.glsl"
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
const uint SLICE_STAGES = ROW_FRAGMENTS * WEIGHT_TERMS * ROW_PHASES, STAGES = OWN_SLICES * SLICE_STAGES;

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

// What a stage multiplies: some columns of taps, in every ROW_PHASES-th row from `phase` on.
struct Stage {
    uint first_quad, first_tap, phase, weight_term;
};

void multiply_tap(Stage stage, InputFragment inputs, uint n, uint span, uint tap) {
    if (n - tap >= OWN_ROWS || stage.phase + tap * ROW_PHASES >= TAPS_H) return;
    uint i = (n - tap) * SPANS + span;
    UNROLLED(j, FILTER_FRAGMENTS)
        sums[i][j] = coopMatMulAdd(inputs, weight_fragment(weights[0][tap][j]), sums[i][j]);
}

// Adds a fragment of the stage's n-th row of inputs to each row of outputs whose window holds it.
void multiply_fragment(Stage stage, uint n, uint term, uint span) {
    uint row = stage.phase + n * ROW_STRIDE;
    if (row >= INPUT_ROWS || term + stage.weight_term >= WEIGHT_TERMS)
        return;  // the last two terms' product is too small to matter
    InputFragment inputs = load_inputs(stage.first_quad + term * TERM_QUADS + quads_to(row, stage.first_tap),
                                       span, stage.first_tap);
    WRITTEN_OUT(tap, STAGE_TAPS, multiply_tap(stage, inputs, n, span, tap))
}

void multiply_row(Stage stage, uint n) {
    WRITTEN_OUT(number, INPUT_TERMS * SPANS, multiply_fragment(stage, n, number / SPANS, number % SPANS))
}

void run_stage(uint step, uint side, uint number) {
    advance_weights();
    fetch_weights(AHEAD, step, number + AHEAD);
    Stage stage;
    stage.phase = peel(number, ROW_PHASES);
    stage.weight_term = peel(number, WEIGHT_TERMS);
    stage.first_tap = peel(number, ROW_FRAGMENTS) * FRAGMENT_TAPS;
    stage.first_quad = side + number * SLICE_QUADS;
    WRITTEN_OUT(n, OWN_ROWS + STAGE_TAPS - 1, multiply_row(stage, n))
}

void run_slice(uint step, uint side, uint slice) {
    WRITTEN_OUT(stage, SLICE_STAGES, run_stage(step, side, slice * SLICE_STAGES + stage))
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
    if (finishes(i)) return;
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

void take_over(uint i) {
    if (finishes(i))
        UNROLLED(other, SUM_PARTS - 1) take_over(i, other + 1);
}

const uint RUNS = 4 * FILTER_FRAGMENTS / LANES;  // of filters, in one invocation
Filters filters[RUNS];

void deliver_run(uint pixel, uint i, uint fragment_row, uint run) {
    Lanes lanes;
    UNROLLED(lane, LANES) {
        uint n = run * LANES + lane;
        lanes.at[lane] = totals[i][n / 4][fragment_row][n % 4];
    }
    emit(filters[run], WHOLE_RUNS, pixel, lanes);
}

void deliver_pixel(bool exists, uint pixel, uint i, uint fragment_row) {
    if (exists && finishes(i)) WRITTEN_OUT(run, RUNS, deliver_run(pixel, i, fragment_row, run))
}

void deliver_column(uint column, uint span, uint fragment_row) {
    uint image = column;
    uvec3 corner = peel_patch(image, uvec3(1, OWN_ROWS, 1));
    uint first = image * OUTPUT_PIXELS + output_pixel(corner),
         rows = image < N ? ceil_div(OH - min(corner.y, OH), DILATION_H) : 0;
    WRITTEN_OUT(row, OWN_ROWS,
                deliver_pixel(row < rows, first + row * DILATION_H * OW, row * SPANS + span, fragment_row))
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
        WRITTEN_OUT(slice, OWN_SLICES, run_slice(step, side, slice))
        if (INPUT_TERMS > 1) move_to_totals(false);
        side = SIDE_QUADS - side;
        if (step + 1 < STEPS) share_inputs(side);
        if (step + 1 < STEPS || SUM_PARTS > 1) barrier();
    }
    if (INPUT_TERMS == 1) move_to_totals(true);
    if (SUM_PARTS > 1) {
        WRITTEN_OUT(i, OWN_FRAGMENTS, hand_over(i))
        barrier();
        WRITTEN_OUT(i, OWN_FRAGMENTS, take_over(i))
    }
    UNROLLED(run, RUNS) filters[run] = group_filters_at(group, own_filter + filter_of(t, run * LANES));
    WRITTEN_OUT(eighth, 2 * SPANS, deliver_column(own_column + eighth * 8 + g, eighth / 2, eighth % 2))
}
