// Square cooperative matrices, whose operands have the type of the inputs.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

layout(constant_id = 68) const uint FRAGMENT = 16;

#define Fragment(Element, use) coopmat<Element, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUse##use>

#if IN == FLOAT16
#define Operand float16_t
#define operand_in(word, which) unpackFloat2x16(word)[which]
#else
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#define Operand bfloat16_t
#define operand_in(word, which) uintBitsToBFloat16EXT(unpackUint2x16(word)[which])
#endif
