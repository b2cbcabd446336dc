// Fragments of 16x16 that are filled and read element by element, in the order of NVIDIA's mma instruction.
// The host takes these kernels only where it has seen that order on the device.
//
// The weights are the first factor, and the inputs the second. Invocation 4 * g + t holds filters g and g + 8
// of the weights, pixels g and g + 8 of the inputs, and of either the same four of the 16 products. Of the
// sums it holds those filters at pixels 2t, 2t + 1, 2t + 8 and 2t + 9. Which product, filter or pixel a place
// stands for is ours to say.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#define InputFragment coopmat<Operand, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB>
#define WeightFragment coopmat<Operand, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>
#define SumFragment coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>

#if OPERAND == FLOAT16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Operand float16_t
Operand operand_in(uint word, uint which) { return unpackFloat2x16(word)[which]; }
uint word_of(Operand low, Operand high) { return packFloat2x16(f16vec2(low, high)); }
#else
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#define Operand bfloat16_t
Operand operand_in(uint word, uint which) { return uintBitsToBFloat16EXT(unpackUint2x16(word)[which]); }
uint word_of(Operand low, Operand high) {
    return packUint2x16(u16vec2(bfloat16BitsToUintEXT(low), bfloat16BitsToUintEXT(high)));
}
#endif

// Each argument has four operands of one pixel.
InputFragment input_fragment(uvec2 first, uvec2 second) {
    uvec4 words = uvec4(first, second);
    InputFragment inputs;
    UNROLLED(element, 8) inputs[element] = operand_in(words[element / 2], element % 2);
    return inputs;
}

// The words alternate between the two filters, as the instruction's registers do.
WeightFragment weight_fragment(uvec4 words) {
    WeightFragment weights;
    UNROLLED(element, 8) weights[element] = operand_in(words.xzyw[element / 2], element % 2);
    return weights;
}

// The invocation's four sums of its first (0) or second (1) filter.
vec4 sums_of(SumFragment sums, uint which) {
    return vec4(sums[4 * which], sums[4 * which + 1], sums[4 * which + 2], sums[4 * which + 3]);
}
