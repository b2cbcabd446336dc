// Cooperative matrices: square fragments that a subgroup holds together.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

layout(constant_id = 68) const uint FRAGMENT = 16;
layout(constant_id = 69) const uint SUBGROUP = 32;
layout(constant_id = 76) const bool DEALT = true;  // whether a fragment has a piece for each invocation

#define InputFragment coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUseA>
#define WeightFragment coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUseB>
#define SumFragment coopmat<float, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUseAccumulator>

const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor, BY_COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;
const uint SIDE_PIECES = FRAGMENT / 8, FRAGMENT_PIECES = FRAGMENT * SIDE_PIECES;  // of 16 bytes

// Some drivers hold each weight twice, and then an invocation's share is more than one piece.
bool is_dealt(WeightFragment weights) { return DEALT && weights.length() == 8; }
