#version 460
// Linear interpolation along up to three axes. An invocation takes LANES neighbours of an innermost axis that
// is not resized.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "movement/walk.glsl"

layout(push_constant) uniform Arguments {
    Buffer x, y;
    uint first_workgroup;
};

void main() {
    if (invocation_number() >= COUNT / LANES) return;
    uint index = invocation_number() * LANES, offset = 0;
    // Of each resized axis: how far the second neighbour is from the first, and the weights of both.
    uvec3 reach = uvec3(0);
    vec3 near = vec3(1), far = vec3(0);
    for (uint axis = 0; axis < RANK; ++axis) {
        uint position = axis + 1 == RANK ? index : peel(index, extent_of(axis)), rest;
        if ((MAPPED >> axis & 1) == 1) {
            int before = scaled_position(axis, position, rest), last = int(limit_of(axis)) - 1;
            uint divisor = divisor_of(axis);
            if (before < 0 || before >= last) rest = 0;
            position = clamp(before, 0, last);
            reach = uvec3(rest > 0 ? stride_of(axis) : 0, reach.xy);
            near = vec3(divide(float(divisor - rest), float(divisor)), near.xy);
            far = vec3(divide(float(rest), float(divisor)), far.xy);
        }
        offset += position * stride_of(axis);
    }

    Lanes sums = splat(0);
    for (uint corner = 0; corner < 1u << bitCount(MAPPED); ++corner) {
        bvec3 is_far = bvec3(corner & 1, corner & 2, corner & 4);
        vec3 weights = mix(near, far, is_far);
        uvec3 steps = mix(uvec3(0), reach, is_far);
        precise float weight = weights.x * weights.y * weights.z;
        Lanes values = load_lanes(x, offset + steps.x + steps.y + steps.z);
        // A neighbour with no weight adds nothing, even if it is infinite.
        UNROLLED(lane, LANES) sums.at[lane] = fma(weight, weight == 0 ? 0.0 : values.at[lane], sums.at[lane]);
    }
    store_lanes(y, invocation_number() * LANES, sums);
}
