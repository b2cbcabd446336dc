#version 460
// The general copy. All sizes count units: elements, or runs of them that stay together. An invocation
// gathers LANES units along the flat output, and stores them as one piece.

#include "common/prelude.glsl"
#include "movement/walk.glsl"
#include "movement/convert.glsl"

layout(push_constant) uniform Arguments {
    uvec4 filler;  // for a unit outside x
    Buffer x, indices, y;
    uint first_workgroup;
};

// What the mapped axes do.
CODE(0, CONSTANT);
CODE(1, EDGE);
CODE(2, REFLECT);
CODE(3, WRAP);
CODE(4, NEAREST);
CODE(5, GATHER);

SIZE(52, RULE);
SIZE(53, INDEX_WORDS);

layout(constant_id = 65) const uint LANES = 1;

// Past the limit if the output is to be the filler.
uint mapped_position(uint axis, uint i) {
    uint limit = limit_of(axis), rest;
    if (RULE == GATHER) {
        int index = int(Read4(indices).at[i * INDEX_WORDS]);
        if (INDEX_WORDS == 2 && int(Read4(indices).at[2 * i + 1]) != index >> 31) return limit;
        return index < 0 ? index + limit : index;
    }
    int position = RULE == NEAREST ? scaled_position(axis, i, rest) : int(i + start_of(axis));
    if (RULE == CONSTANT) return position;
    if (RULE == WRAP) return position < 0 ? limit - 1 - uint(~position) % limit : uint(position) % limit;
    if (RULE != REFLECT) return clamp(position, 0, int(limit) - 1);
    uint period = max(2 * limit - 2, 1), phase = uint(abs(position)) % period;
    return min(phase, period - phase);
}

uvec4 load_unit(uint index) {
    uint offset = FIRST;
    bool inside = true;
    for (uint axis = 0; axis < RANK; ++axis) {
        uint position = axis + 1 == RANK ? index : peel(index, extent_of(axis));
        if ((MAPPED >> axis & 1) == 1) {
            position = mapped_position(axis, position);
            inside = inside && position < limit_of(axis);
            // lavapipe loads from an address that all invocations share even if none takes the branch.
            position = min(position, max(limit_of(axis), 1) - 1);
        }
        offset += position * stride_of(axis);
    }
    if (!inside) return filler;
    uvec4 bits = load_piece(x, offset, UNIT);
    return uvec4(converted(bits.x), bits.yzw);
}

void main() {
    uint piece = invocation_number(), whole_pieces = COUNT / LANES;
    if (piece < whole_pieces) {
        uvec4 bits = uvec4(0);
        UNROLLED(lane, LANES) {
            uvec4 unit = load_unit(piece * LANES + lane);
            UNROLLED(word, ceil_div(Y_UNIT, 4))
                bits[lane * Y_UNIT / 4 + word] |= unit[word] << lane * Y_UNIT % 4 * 8;
        }
        store_piece(y, piece, LANES * Y_UNIT, bits);
    } else if (piece - whole_pieces < COUNT % LANES) {  // the tail, one unit each
        uint index = whole_pieces * LANES + (piece - whole_pieces);
        store_piece(y, index, Y_UNIT, load_unit(index));
    }
}
