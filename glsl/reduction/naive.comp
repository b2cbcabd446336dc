#version 460
// The statistic of one part of one set to an invocation, over any axes.

#include "common/prelude.glsl"
#include "reduction/statistic.glsl"

// The axes of x, the innermost first.
SIZE(0, AXIS_0);
SIZE(1, AXIS_1);
SIZE(2, AXIS_2);
SIZE(3, AXIS_3);
SIZE(4, AXIS_4);
SIZE(5, AXIS_5);
SIZE(6, AXIS_6);
SIZE(7, AXIS_7);
SIZE(8, REDUCED);  // a bit for each

float element(uint set, uint member) {
    uint extents[] = {AXIS_0, AXIS_1, AXIS_2, AXIS_3, AXIS_4, AXIS_5, AXIS_6, AXIS_7}, offset = 0, stride = 1;
    UNROLLED(axis, extents.length()) {
        offset +=
            stride * ((REDUCED >> axis & 1) == 1 ? peel(member, extents[axis]) : peel(set, extents[axis]));
        stride *= extents[axis];
    }
    return load(x, offset);
}

void main() {
    uint set = invocation_number(), begin = peel(set, SPLITS) * CHUNK, end = min(begin + CHUNK, LENGTH);
    if (set >= SETS) return;
    Statistic statistic = nothing();
    for (uint member = begin; member < end; ++member) absorb(statistic, element(set, member), member);
    float center = center_of(statistic, end - begin);
    for (uint member = begin; NORMALIZES && member < end; ++member)
        if (!is_left_out(statistic, member)) add_spread(statistic, spread(element(set, member), center));
    store_partial(invocation_number(), statistic);
}
