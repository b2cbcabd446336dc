#version 460
// Adds the parts of LANES weights, always in the same order, and writes dw. Where the weights are few and the
// parts many, SLICES invocations share them.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "weight_gradient/gradient.glsl"

SIZE(32, SLICES);
SIZE(33, BUNDLE_GROUPS);

shared Lanes slice_sums[THREADS];

// Several parts are asked for at once, since each invocation waits on memory.
Lanes add_parts(uint slice, uint bundle, uint bundle_filter, uint column) {
    const uint AT_ONCE = 8;
    precise Lanes sums = splat(0.0);
    for (uint first = slice; first < SPLITS; first += AT_ONCE * SLICES) {
        Lanes parts[AT_ONCE];
        UNROLLED(i, AT_ONCE) {
            uint split = first + i * SLICES;
            parts[i] = splat(0.0);
            if (split < SPLITS)
                parts[i] = load_lanes(partial, partial_index(split, bundle, bundle_filter, column));
        }
        UNROLLED(i, AT_ONCE) {
            UNROLLED(lane, LANES) sums.at[lane] += parts[i].at[lane];
        }
    }
    return sums;
}

void main() {
    uint runs = THREADS / SLICES, slice = gl_LocalInvocationID.x, run = peel(slice, runs);
    uint filter_number = workgroup_number() * runs + run;
    uint channel = peel(filter_number, GROUP_CHANNELS / LANES) * LANES, tap = peel(filter_number, TAPS);
    uint bundle = min(filter_number, K - 1), bundle_filter = peel(bundle, BUNDLE_GROUPS * GROUP_FILTERS);
    uint bundle_channel =
        BUNDLE_GROUPS == 1 ? channel : bundle_filter / GROUP_FILTERS * GROUP_CHANNELS + channel;

    precise Lanes sums = add_parts(slice, bundle, bundle_filter, tap * BUNDLE_CHANNELS + bundle_channel);
    if (SLICES > 1) {
        slice_sums[gl_LocalInvocationID.x] = sums;
        barrier();
    }
    if (slice > 0 || filter_number >= K) return;
    for (uint other = 1; other < SLICES; ++other) {
        UNROLLED(lane, LANES) sums.at[lane] += slice_sums[other * runs + run].at[lane];
    }

    if (CHANNEL_STRIDE == 1) {
        store_lanes(dw, weight_index(filter_number, tap, channel), sums);
    } else {
        UNROLLED(lane, LANES) store(dw, weight_index(filter_number, tap, channel + lane), sums.at[lane]);
    }
}
