// Fragments of 16x16 that are filled and read element by element, in the order of NVIDIA's mma instruction.
// The host takes these kernels only where it has seen that order on the device.
//
// Invocation 4 * g + t holds, of the inputs, rows g and g + 8; of the weights, columns g and g + 8; and of
// either, the same four of the 16 products. Of the sums it holds rows g and g + 8, in four columns. Which
// product or filter a place stands for is ours to say, so the four are always neighbours in memory.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#define InputFragment coopmat<Operand, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>
#define WeightFragment coopmat<Operand, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB>
#define SumFragment coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>

#if OPERAND == FLOAT16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Operand float16_t
Operand operand_in(uint word, uint which) { return unpackFloat2x16(word)[which]; }
#else
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#define Operand bfloat16_t
Operand operand_in(uint word, uint which) { return uintBitsToBFloat16EXT(unpackUint2x16(word)[which]); }
#endif

// Each argument has four operands of one row.
InputFragment input_fragment(uvec2 upper, uvec2 lower) {
    uvec4 words = uvec4(upper, lower);
    InputFragment inputs;
    UNROLLED(element, 8) inputs[element] = operand_in(words[element / 2], element % 2);
    return inputs;
}

// Four operands of one column, then four of the other.
WeightFragment weight_fragment(uvec4 words) {
    WeightFragment weights;
    UNROLLED(element, 8) weights[element] = operand_in(words[element / 2], element % 2);
    return weights;
}

// The invocation's four sums in its upper (0) or lower (1) row.
vec4 sums_in_row(SumFragment sums, uint row) {
    return vec4(sums[4 * row], sums[4 * row + 1], sums[4 * row + 2], sums[4 * row + 3]);
}
