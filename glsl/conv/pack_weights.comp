#version 460
// Writes the packed weights to y.

#include "common/prelude.glsl"
#include "conv/packing.glsl"

void main() {
    uint offset = invocation_number();
    if (offset < PACKED_WEIGHTS) store(y, offset, packed_weight(offset));
}
