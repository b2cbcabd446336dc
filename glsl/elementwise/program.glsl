// A program's buffers and registers, and where an output finds its operands.

#include "common/broadcast.glsl"
#include "elementwise/steps.glsl"

// The registers hold the inputs, then the numbers, then the result of each step.
const uint MOST_INPUTS = 6, MOST_NUMBERS = 8, MOST_STEPS = 16, FIRST_RESULT = MOST_INPUTS + MOST_NUMBERS;

layout(push_constant) uniform Arguments {
    Buffer a, b, c, d, e, f, y;  // row-major
    Register numbers[MOST_NUMBERS];
    uint first_workgroup;
};

SIZE(10, INPUTS);
SIZE(11, TYPES);  // four bits for each input, and then for y
SIZE(12, STEPS);
// A byte for each input, with a bit for each axis along which it varies.
SIZE(13, ABC_AXES);
SIZE(14, DEF_AXES);
// The steps' words. Their ids follow each other.
const uint FIRST_STEP_ID = 16;
SIZE(16, STEP_0);
SIZE(17, STEP_1);
SIZE(18, STEP_2);
SIZE(19, STEP_3);
SIZE(20, STEP_4);
SIZE(21, STEP_5);
SIZE(22, STEP_6);
SIZE(23, STEP_7);
SIZE(24, STEP_8);
SIZE(25, STEP_9);
SIZE(26, STEP_10);
SIZE(27, STEP_11);
SIZE(28, STEP_12);
SIZE(29, STEP_13);
SIZE(30, STEP_14);
SIZE(31, STEP_15);

Register registers[FIRST_RESULT + MOST_STEPS];

// By way of addresses, since SwiftShader crashes on a choice between buffer references.
Buffer input_at(uint place) {
    uvec2 early = place == 0 ? uvec2(a) : place == 1 ? uvec2(b) : uvec2(c);
    uvec2 late = place == 3 ? uvec2(d) : place == 4 ? uvec2(e) : uvec2(f);
    return Buffer(place < 3 ? early : late);
}

uint type_at(uint place) { return TYPES >> 4 * place & 15; }

uint axes_at(uint place) { return (place < 3 ? ABC_AXES : DEF_AXES) >> 8 * (place % 3) & 255; }

uvec2 load_element(uint place, uint output_index) {
    return load_bytes(input_at(place), operand_index(output_index, axes_at(place)), bytes_of(type_at(place)))
        .xy;
}

Register run_step(uint step) {
    const int words[] = {fixed_STEP_0,  fixed_STEP_1,  fixed_STEP_2,  fixed_STEP_3,
                         fixed_STEP_4,  fixed_STEP_5,  fixed_STEP_6,  fixed_STEP_7,
                         fixed_STEP_8,  fixed_STEP_9,  fixed_STEP_10, fixed_STEP_11,
                         fixed_STEP_12, fixed_STEP_13, fixed_STEP_14, fixed_STEP_15};
    uint word = fixed_STEPS < 0 ? GIVEN(FIRST_STEP_ID + step) : words[step];
    uvec3 operands = uvec3(word >> 7, word >> 12, word >> 17) & 31;
    return registers[FIRST_RESULT + step] =
               apply(word, registers[operands.x], registers[operands.y], registers[operands.z]);
}
