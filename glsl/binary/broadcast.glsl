// The buffers of a binary operation, and one output of it.

#include "common/broadcast.glsl"

layout(push_constant) uniform Arguments {
    Buffer a, b, y;  // row-major
    uint first_workgroup;
};

SIZE(10, A_AXES);  // a bit for each axis along which the operand varies
SIZE(11, B_AXES);

#include "binary/operations.glsl"

void compute_one(uint index) {
    store(y, index, apply(load(a, operand_index(index, A_AXES)), load(b, operand_index(index, B_AXES))));
}
