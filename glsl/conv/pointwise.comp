#version 460
// A channels-first 1x1 conv on the matrix units: for each image, the product of the weights and its channels.
//
// The pixels of all images are the columns of one product. x and y are read and written in aligned runs of
// pixels. If an image does not fill whole runs, each channel has a skew: it starts so many places into a run.
// Spare columns after each image make room for that, and their sums are never written.
//
// Writing a part of a cache's sector costs twice as much as writing all of it. So a subgroup takes filters
// that have one skew against ALIGNMENT, and shifts its columns by that.

#define ORDERED_LOADS
#define HAS_INT64
#include "common/prelude.glsl"
#include "common/mma.glsl"
#include "conv/conv.glsl"
#include "conv/epilogue.glsl"
#include "conv/patch_order.glsl"

layout(constant_id = 83) const uint SHARED_QUADS = 4096;
layout(constant_id = 84) const uint OWN_COLUMNS = 32;
layout(constant_id = 85) const uint TILE_COLUMNS = 32;
layout(constant_id = 86) const uint TILE_FILTERS = 64;
layout(constant_id = 87) const uint AHEAD = 1;          // slices that are on their way to registers
layout(constant_id = 89) const uint ALIGNMENT = 4;      // of a tile's lines in y, in pixels
layout(constant_id = 95) const bool CUTS_RUNS = false;  // whether an image may end within LANES

SIZE(35, IMAGE_COLUMNS);

// An octet is the eight columns of half a fragment. Four octets make a bundle, and each has every fourth of
// its pixels. What is left makes a bundle of two octets, of one, or both.
const uint OCTETS = OWN_COLUMNS / 8, SPANS = (OCTETS + 1) / 2;
const uint ACROSS = TILE_FILTERS / OWN_FILTERS, ALONG = TILE_COLUMNS / OWN_COLUMNS;  // subgroups

// A quad is four operands of x or, in the end, two sums.
shared uvec2 quads[SHARED_QUADS];

uint g = gl_SubgroupInvocationID / 4, t = gl_SubgroupInvocationID % 4;
uint across = gl_SubgroupID % ACROSS, along = gl_SubgroupID / ACROSS % ALONG;
uint part = PARTS == 1 ? 0 : gl_SubgroupID / (ACROSS * ALONG);

uint first_weight;  // in pieces
uvec4 weights[AHEAD + 1][FILTER_FRAGMENTS];
SumFragment sums[SPANS][FILTER_FRAGMENTS];
vec4 totals[SPANS][FILTER_FRAGMENTS][2];

#include "conv/pointwise_input.glsl"
#include "conv/pointwise_output.glsl"

// Puts this slice's operands first, and asks for those of one that may lie in a later step. What is fetched
// past the last step is never multiplied.
void fetch_slice(uint step, uint slice) {
    step = min(step + slice / OWN_SLICES, STEPS - 1);
    slice %= OWN_SLICES;
    Buffer source = Buffer(moved(w, (first_weight + step * STEP_FRAGMENTS * 32) * 16));
    UNROLLED(j, FILTER_FRAGMENTS) {
        UNROLLED(slot, AHEAD) weights[slot][j] = weights[slot + 1][j];
        weights[AHEAD][j] = Read16(source).at[(slice * FILTER_FRAGMENTS + j) * 32];
    }
    if (SIDES == 0) fetch_direct_inputs(step, slice);
}

void main() {
    uint tile = workgroup_number(), block = peel(tile, PADDED_FILTERS / TILE_FILTERS) * ACROSS + across;
    uint group = peel(tile, G), first_column = tile * TILE_COLUMNS;
    if (first_column >= N * IMAGE_COLUMNS) return;

    uint skew = SKEW_CLASSES == 1 ? 0 : (group * GROUP_FILTERS + block % SKEW_CLASSES) * W % ALIGNMENT;
    locate_inputs(first_column, group, skew);
    if (SIDES > 0) fetch_shared_inputs(0);
    first_weight =
        ((group * PADDED_FILTERS / OWN_FILTERS + block) * PARTS + part) * STEPS * STEP_FRAGMENTS * 32 +
        gl_SubgroupInvocationID;
    UNROLLED(slice, AHEAD) fetch_slice(0, slice);
    UNROLLED(span, SPANS) {
        UNROLLED(j, FILTER_FRAGMENTS) sums[span][j] = SumFragment(0.0);
    }

    uint side = 0;
    ROLLED for (uint step = 0; step < STEPS; ++step) {
        if (SIDES > 0) {
            share_inputs(side);
            if (STEPS > 1) fetch_shared_inputs(min(step + 1, STEPS - 1));
            barrier();
        }
        UNROLLED(slice, OWN_SLICES) {
            fetch_slice(step, slice + AHEAD);
            UNROLLED(span, SPANS) {
                InputFragment inputs = SIDES == 0 ? direct_inputs(span) : shared_inputs(side, slice, span);
                UNROLLED(j, FILTER_FRAGMENTS)
                    sums[span][j] = coopMatMulAdd(weight_fragment(weights[0][j]), inputs, sums[span][j]);
            }
        }
        if (SIDES == 2) side = 1 - side;
        if (SIDES == 1 && STEPS > 1) barrier();
    }
    UNROLLED(span, SPANS) {
        UNROLLED(j, FILTER_FRAGMENTS) {
            UNROLLED(which, 2) totals[span][j][which] = sums_of(sums[span][j], which);
        }
    }
    if (SIDES > 1 || SIDES == 1 && STEPS == 1) barrier();
    deliver(first_column, group, block, skew);
}
