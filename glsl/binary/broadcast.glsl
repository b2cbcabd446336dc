// The buffers of a binary operation, and where an output finds its operands.

layout(push_constant) uniform Arguments {
    Buffer a, b, y;  // row-major
    uint first_workgroup;
};

// The output's axes, the innermost first. Their ids are their numbers.
SIZE(0, AXIS_0);
SIZE(1, AXIS_1);
SIZE(2, AXIS_2);
SIZE(3, AXIS_3);
SIZE(4, AXIS_4);
SIZE(5, AXIS_5);
SIZE(6, AXIS_6);
SIZE(7, AXIS_7);
SIZE(8, RANK);
SIZE(9, COUNT);
SIZE(10, A_AXES);  // a bit for each axis along which the operand varies
SIZE(11, B_AXES);

uint axis_size(uint axis) {
    if (fixed_RANK < 0) return GIVEN(axis);
    return uint[](AXIS_0, AXIS_1, AXIS_2, AXIS_3, AXIS_4, AXIS_5, AXIS_6, AXIS_7)[axis];
}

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

#include "binary/operations.glsl"

void compute_one(uint index) {
    store(y, index, apply(load(a, operand_index(index, A_AXES)), load(b, operand_index(index, B_AXES))));
}
