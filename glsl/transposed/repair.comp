#version 460
// Sums again each output that is NaN. The zeros of a widened window make NaN of an infinity or a NaN in x,
// even in outputs that no true tap takes it to.

#include "common/prelude.glsl"
#include "transposed/sum.glsl"

layout(constant_id = 65) const uint LANES = 1;

void main() {
    uint first = invocation_number() * LANES, spoiled = 0;
    if (first >= PIXELS * K) return;
    uvec4 bits = load_piece(y, invocation_number(), LANES * BYTES(OUT));
    UNROLLED(lane, LANES) spoiled |= uint(isnan(unpack_output(bits, lane))) << lane;
    for (; spoiled != 0; spoiled &= spoiled - 1) {
        uint offset = first + findLSB(spoiled);
        write_sum(offset, add_products(0, offset, 0, PRODUCTS));
    }
}
