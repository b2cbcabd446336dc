#version 460
// A transposition through shared memory. A square tile spans the innermost axis of y and that of x, so both
// are accessed in whole pieces. A unit has at most 4 bytes.

#include "common/prelude.glsl"
#include "movement/walk.glsl"
#include "movement/convert.glsl"

layout(push_constant) uniform Arguments {
    Buffer x, y;
    uint first_workgroup;
};

SIZE(52, X_AXIS);  // the axis of y along which x is dense

layout(constant_id = 65) const uint X_LANES = 1;
layout(constant_id = 67) const uint Y_LANES = 1;
layout(constant_id = 68) const uint SIDE = 32;

shared uint tile[SIDE * (SIDE + 1)];  // the spare column spreads rows over the banks

void main() {
    uint number = workgroup_number(), x_first = FIRST, y_first = 0, y_stride = 1, y_row = 0;
    uvec2 left = uvec2(0);  // from the tile's corner to the end of y's innermost axis, and of x's
    for (uint axis = 0; axis < RANK; ++axis) {
        uint extent = extent_of(axis), span = axis == 0 || axis == X_AXIS ? SIDE : 1;
        uint position = peel(number, ceil_div(extent, span)) * span;
        if (axis == 0) left.x = extent - position;
        if (axis == X_AXIS) left.y = extent - position, y_row = y_stride;
        x_first += position * stride_of(axis);
        y_first += position * y_stride;
        y_stride *= extent;
    }
    if (number > 0) return;

    const uint X_ROUNDS = (SIDE * SIDE / X_LANES + THREADS - 1) / THREADS;
    UNROLLED(turn, X_ROUNDS) {
        uint row = turn * THREADS + gl_LocalInvocationID.x, column = peel(row, SIDE / X_LANES) * X_LANES;
        if (row < min(left.x, SIDE) && column < left.y) {
            uvec4 bits = load_piece(x, (x_first + row * STRIDE_0 + column) / X_LANES, X_LANES * UNIT);
            UNROLLED(lane, X_LANES)
                tile[row * (SIDE + 1) + column + lane] = converted(
                    bitfieldExtract(bits[lane * UNIT / 4], int(lane * UNIT % 4 * 8), int(UNIT * 8)));
        }
    }
    barrier();
    const uint Y_ROUNDS = (SIDE * SIDE / Y_LANES + THREADS - 1) / THREADS;
    UNROLLED(turn, Y_ROUNDS) {
        uint column = turn * THREADS + gl_LocalInvocationID.x, row = peel(column, SIDE / Y_LANES) * Y_LANES;
        if (column < min(left.y, SIDE) && row < left.x) {
            uvec4 bits = uvec4(0);
            UNROLLED(lane, Y_LANES)
                bits[lane * Y_UNIT / 4] |= tile[(row + lane) * (SIDE + 1) + column] << lane * Y_UNIT % 4 * 8;
            store_piece(y, (y_first + column * y_row + row) / Y_LANES, Y_LANES * Y_UNIT, bits);
        }
    }
}
