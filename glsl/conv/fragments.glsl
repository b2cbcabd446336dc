// Cooperative matrices: fragments that a subgroup holds together.

#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

layout(constant_id = 68) const uint FRAGMENT_ROWS = 16;     // pixels
layout(constant_id = 78) const uint FRAGMENT_COLUMNS = 16;  // filters
layout(constant_id = 79) const uint FRAGMENT_DEPTH = 16;    // products
layout(constant_id = 69) const uint SUBGROUP = 32;
// Weights are dealt when each invocation's share of a fragment is packed as one piece. Vulkan does not
// promise that two pipelines share them out alike, so the host asks for it only where it has seen that they
// do.
layout(constant_id = 76) const bool DEALT = false;

#define InputFragment coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_DEPTH, gl_MatrixUseA>
#define WeightFragment coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_DEPTH, FRAGMENT_COLUMNS, gl_MatrixUseB>
#define SumFragment coopmat<float, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_COLUMNS, gl_MatrixUseAccumulator>

const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor, BY_COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;
const uint DEPTH_PIECES = FRAGMENT_DEPTH / 8, WEIGHT_PIECES = FRAGMENT_COLUMNS * DEPTH_PIECES;  // of 16 bytes
