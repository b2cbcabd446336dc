// What strips.comp and bands.comp share: the product for a 3x3 window at stride 1, on NVIDIA's matrix units.
// A subgroup keeps the sums of 16 channels at all 9 taps, and walks down ROWS rows at a time. The 16 products
// of a fragment are 16 columns of a row, from however many images, so one row of x serves three of dy.

#include "common/mma.glsl"
#include "weight_gradient/gradient.glsl"
#include "common/patches.glsl"

SIZE(32, BUNDLE_FILTERS);

layout(constant_id = 70) const uint TILE_FILTERS = 64;
layout(constant_id = 71) const uint TILE_CHANNELS = 32;
layout(constant_id = 72) const uint OWN_FILTERS = 32;  // of one subgroup
layout(constant_id = 73) const uint SHARED_QUADS = 2304;
layout(constant_id = 74) const uint PARTS = 2;  // subgroups that divide a tile's columns
layout(constant_id = 75) const uint ROWS = 7;
layout(constant_id = 76) const uint LEAST_ROWS = 7;     // that any strip has
layout(constant_id = 79) const bool WRITES_DW = false;  // else `partial`

const uint FRAGMENTS = OWN_FILTERS / 16, FILTER_RUN = OWN_FILTERS / 8;
const uint ACROSS = TILE_CHANNELS / 16, OWNERS = ACROSS * (TILE_FILTERS / OWN_FILTERS);  // subgroups

uint g = gl_SubgroupInvocationID / 4, t = gl_SubgroupInvocationID % 4;
uint part = gl_SubgroupID / OWNERS;
uint X_CHANNELS = BUNDLES * BUNDLE_CHANNELS, DY_CHANNELS = BUNDLES * BUNDLE_FILTERS;

// What a subgroup sums.
struct Task {
    uint split, bundle, depth_tap, first_filter, first_channel;
};

InputFragment inputs[3];  // of a row of x, for each tap along it
WeightFragment gradients[ROWS][FRAGMENTS];
SumFragment sums[9 * FRAGMENTS];  // [tap][fragment]

shared vec4 quads[SHARED_QUADS];

void sum_pixels(Task task);
// Makes an invocation's sums of its n-th filter four neighbouring channels. Gives the filter and the first.
uvec2 put_in_order(uint n, inout vec4 total);

// A row past the end of dy is left out, since its zeros must not meet an infinity.
void multiply(uint row, uint rows) {
    UNROLLED(kh, 3) {
        uint i = min(row - kh, ROWS - 1);
        UNROLLED(n, 3 * FRAGMENTS) {
            uint sum = kh * 3 * FRAGMENTS + n;
            if (row == i + kh && (i < LEAST_ROWS || i < rows))
                sums[sum] = coopMatMulAdd(gradients[i][n % FRAGMENTS], inputs[n / FRAGMENTS], sums[sum]);
        }
    }
}

// The parts are added by way of shared memory, 9 sheets at a time. A sheet has a quad from each invocation:
// four channels of one filter at one tap.
void deliver(Task task, uint first_sheet, uint sheet) {
    uint first = (gl_SubgroupID % OWNERS * 9 + sheet) * 32 + gl_SubgroupInvocationID;
    precise vec4 total = quads[first];
    UNROLLED(other, PARTS - 1) total += quads[first + (other + 1) * OWNERS * 9 * 32];

    uint tap = first_sheet + sheet;
    uvec2 place = put_in_order(peel(tap, FILTER_RUN), total);
    uint filter_number = task.first_filter + place.x, channel = task.first_channel + place.y;
    tap += task.depth_tap * 9;
    if (filter_number >= BUNDLE_FILTERS || channel >= BUNDLE_CHANNELS) return;
    if (WRITES_DW) {
        uint index = weight_index(task.bundle * BUNDLE_FILTERS + filter_number, tap, channel);
        Write8(dw).at[index / 4] = uvec2(pack_pair(total.xy), pack_pair(total.zw));
    } else {
        uint index = partial_index(task.split, task.bundle, filter_number, tap * BUNDLE_CHANNELS + channel);
        WriteQuads(partial).at[index / 4] = total;
    }
}

// Only constants may index the totals, so each round takes the first sheets, and moves the others up.
void deliver_sums(Task task) {
    const uint SHEETS = 9 * FILTER_RUN;
    vec4 totals[SHEETS];
    UNROLLED(i, 9 * FRAGMENTS) {
        UNROLLED(which, 2) totals[2 * i + which] = sums_of(sums[i], which);
    }
    ROLLED for (uint first_sheet = 0; first_sheet < SHEETS; first_sheet += 9) {
        UNROLLED(sheet, 9) quads[(gl_SubgroupID * 9 + sheet) * 32 + gl_SubgroupInvocationID] = totals[sheet];
        UNROLLED(sheet, SHEETS - 9) totals[sheet] = totals[sheet + 9];
        barrier();
        UNROLLED(turn, ceil_div(9, PARTS)) {
            if (turn * PARTS + part < 9) deliver(task, first_sheet, turn * PARTS + part);
        }
        barrier();
    }
}

void main() {
    Task task;
    task.split = workgroup_number();
    task.first_channel = peel(task.split, ceil_div(BUNDLE_CHANNELS, TILE_CHANNELS)) * TILE_CHANNELS;
    task.first_filter = peel(task.split, ceil_div(BUNDLE_FILTERS, TILE_FILTERS)) * TILE_FILTERS;
    task.bundle = peel(task.split, BUNDLES);
    task.depth_tap = peel(task.split, KD);
    if (task.split >= SPLITS) return;

    task.first_channel += gl_SubgroupID % ACROSS * 16;
    task.first_filter += gl_SubgroupID % OWNERS / ACROSS * OWN_FILTERS;
    UNROLLED(i, 9 * FRAGMENTS) sums[i] = SumFragment(0.0);
    sum_pixels(task);
    deliver_sums(task);
}
