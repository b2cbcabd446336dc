#version 460
// Tells which elements of a square fragment each invocation of one subgroup holds. That is the driver's
// choice.

#extension GL_EXT_bfloat16 : enable
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : enable
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

layout(constant_id = 0) const uint SIDE = 16;
layout(constant_id = 1) const uint SUBGROUP = 32;
layout(local_size_x_id = 1) in;

const uint SHARE = SIDE * SIDE / SUBGROUP;

// Each element's row-major offset, once as the operands' type and once as a float.
layout(binding = 0) readonly buffer Operands { uint operands[]; };
layout(binding = 1) readonly buffer Sums { float sums[]; };
// [A, B, accumulator][invocation][element]: the offset, or -1 if the invocation holds more than its share.
layout(binding = 2) writeonly buffer Places { float places[]; };

#define PROBE(number, Element, use, source, row_words)                                    \
    {                                                                                     \
        coopmat<Element, gl_ScopeSubgroup, SIDE, SIDE, use> fragment;                     \
        coopMatLoad(fragment, source, 0, row_words, gl_CooperativeMatrixLayoutRowMajor);  \
        for (uint element = 0; element < SHARE; ++element) {                              \
            uint place = (number * SUBGROUP + gl_SubgroupInvocationID) * SHARE + element; \
            places[place] = fragment.length() == SHARE ? float(fragment[element]) : -1.0; \
        }                                                                                 \
    }

void main() {
    PROBE(0, Operand, gl_MatrixUseA, operands, SIDE / 2)
    PROBE(1, Operand, gl_MatrixUseB, operands, SIDE / 2)
    PROBE(2, float, gl_MatrixUseAccumulator, sums, SIDE)
}
