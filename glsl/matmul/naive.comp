#version 460
// A batch of matrix products, one output to an invocation. It sums the products from BEGIN to END, onto those
// before them in `carry`, so it also finishes the sums that another kernel has left there.

#include "common/prelude.glsl"
#include "conv/activation.glsl"

layout(push_constant) uniform Arguments {
    Buffer a, b, bias, residual, y, carry;
    vec2 activation_parameters;
    uint first_workgroup;
};

// The axes of y, the innermost first, and the strides of the operands along them.
SIZE(0, AXIS_0);
SIZE(1, AXIS_1);
SIZE(2, AXIS_2);
SIZE(3, AXIS_3);
SIZE(4, AXIS_4);
SIZE(5, AXIS_5);
SIZE(6, AXIS_6);
SIZE(7, AXIS_7);
SIZE(8, A_STRIDE_0);
SIZE(9, A_STRIDE_1);
SIZE(10, A_STRIDE_2);
SIZE(11, A_STRIDE_3);
SIZE(12, A_STRIDE_4);
SIZE(13, A_STRIDE_5);
SIZE(14, A_STRIDE_6);
SIZE(15, A_STRIDE_7);
SIZE(16, B_STRIDE_0);
SIZE(17, B_STRIDE_1);
SIZE(18, B_STRIDE_2);
SIZE(19, B_STRIDE_3);
SIZE(20, B_STRIDE_4);
SIZE(21, B_STRIDE_5);
SIZE(22, B_STRIDE_6);
SIZE(23, B_STRIDE_7);
SIZE(24, A_DEPTH_STRIDE);
SIZE(25, B_DEPTH_STRIDE);
SIZE(26, DEPTH);
SIZE(27, COUNT);
SIZE(28, BEGIN);
SIZE(29, END);
SIZE(30, ACTIVATION);
SIZE(31, BIAS_BYTES);  // of an element, or 0 if there is none
SIZE(32, HAS_RESIDUAL);

void main() {
    uint index = invocation_number(), rest = index, in_a = 0, in_b = 0;
    if (index >= COUNT) return;
    uint extents[] = {AXIS_0, AXIS_1, AXIS_2, AXIS_3, AXIS_4, AXIS_5, AXIS_6, AXIS_7};
    uint a_strides[] = {A_STRIDE_0, A_STRIDE_1, A_STRIDE_2, A_STRIDE_3,
                        A_STRIDE_4, A_STRIDE_5, A_STRIDE_6, A_STRIDE_7};
    uint b_strides[] = {B_STRIDE_0, B_STRIDE_1, B_STRIDE_2, B_STRIDE_3,
                        B_STRIDE_4, B_STRIDE_5, B_STRIDE_6, B_STRIDE_7};
    UNROLLED(axis, extents.length()) {
        uint position = peel(rest, extents[axis]);
        in_a += position * a_strides[axis], in_b += position * b_strides[axis];
    }

    precise float sum = BEGIN > 0 ? uintBitsToFloat(Read4(carry).at[index]) : 0.0;
    for (uint product = BEGIN; product < END; ++product)
        sum = fma(load(a, in_a + product * A_DEPTH_STRIDE), load(b, in_b + product * B_DEPTH_STRIDE), sum);
    if (END < DEPTH) {
        Write4(carry).at[index] = floatBitsToUint(sum);
        return;
    }
    uint column = index % AXIS_0;
    if (BIAS_BYTES > 0) sum += load_parameter(bias, column, BIAS_BYTES);
    if (HAS_RESIDUAL == 1) sum += load(residual, index);
    store(y, index, activate(ACTIVATION, activation_parameters, sum));
}
