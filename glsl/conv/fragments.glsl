// Cooperative matrices: square fragments that a subgroup holds together.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

layout(constant_id = 68) const uint FRAGMENT = 16;
layout(constant_id = 69) const uint SUBGROUP = 32;

#define InputFragment coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUseA>
#define WeightFragment coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUseB>
#define SumFragment coopmat<float, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUseAccumulator>

const uint SIDE_PIECES = FRAGMENT / 8, FRAGMENT_PIECES = FRAGMENT * SIDE_PIECES;  // of 16 bytes
