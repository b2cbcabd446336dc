// Where an output finds its element of an operand that is broadcast.

#include "common/axes.glsl"

SIZE(8, RANK);
SIZE(9, COUNT);
PER_AXIS(0, AXIS, axis_size)  // of the output, the innermost first

// `varying_axes` has a bit for each axis along which the operand varies.
uint operand_index(uint output_index, uint varying_axes) {
    uint index = 0, stride = 1;
    for (uint axis = 0; axis < RANK; ++axis) {
        uint size = axis_size(axis), coordinate = axis + 1 == RANK ? output_index : peel(output_index, size);
        if ((varying_axes >> axis & 1) == 1) {
            index += coordinate * stride;
            stride *= size;
        }
    }
    return index;
}
