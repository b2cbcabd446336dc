#version 460
// A binary operation, 16 bytes of each operand to an invocation.
//
// The lanes run along the flat output and ignore its rows, so that whatever is large moves in whole pieces
// even when the last axis is 3 long. Only an operand that is broadcast, and so small, is ever gathered.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "binary/broadcast.glsl"

Lanes load_operand(Buffer operand, uint first, uint varying_axes) {
    if (varying_axes == (1u << RANK) - 1) return load_lanes(operand, first);
    if (RANK == 1 || AXIS_0 % LANES == 0) {  // the lanes lie in one row
        uint index = operand_index(first, varying_axes);
        return (varying_axes & 1) == 1 ? load_lanes(operand, index) : splat(load(operand, index));
    }
    Lanes lanes;
    UNROLLED(lane, LANES) lanes.at[lane] = load(operand, operand_index(first + lane, varying_axes));
    return lanes;
}

void main() {
    uint piece = invocation_number(), whole_pieces = COUNT / LANES, first = piece * LANES;
    if (piece < whole_pieces) {
        Lanes left = load_operand(a, first, A_AXES), right = load_operand(b, first, B_AXES), result;
        UNROLLED(lane, LANES) result.at[lane] = apply(left.at[lane], right.at[lane]);
        store_lanes(y, first, result);
    } else if (piece - whole_pieces < COUNT % LANES) {
        compute_one(whole_pieces * LANES + (piece - whole_pieces));  // the tail, one element each
    }
}
