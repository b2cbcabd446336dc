// Cooperative matrices: fragments that a subgroup holds together. A product has two 16-bit factors, left and
// right, and float32 sums.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#if IN == BFLOAT16
#extension GL_EXT_bfloat16 : require
#define Factor bfloat16_t
#else
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Factor float16_t
#endif

layout(constant_id = 68) const uint FRAGMENT_ROWS = 16;
layout(constant_id = 78) const uint FRAGMENT_COLUMNS = 16;
layout(constant_id = 79) const uint FRAGMENT_DEPTH = 16;
layout(constant_id = 69) const uint SUBGROUP = 32;
// In fragment order, each invocation's share of a float16 right factor is packed as one piece. Vulkan does
// not promise that two pipelines share it out alike, so the host asks for that only where it has seen it
// hold.
layout(constant_id = 76) const bool IN_FRAGMENT_ORDER = false;

#define LeftFragment coopmat<Factor, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_DEPTH, gl_MatrixUseA>
#define RightFragment coopmat<Factor, gl_ScopeSubgroup, FRAGMENT_DEPTH, FRAGMENT_COLUMNS, gl_MatrixUseB>
#define SumFragment coopmat<float, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_COLUMNS, gl_MatrixUseAccumulator>

const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor, BY_COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;
const uint DEPTH_PIECES = FRAGMENT_DEPTH / 8, RIGHT_PIECES = FRAGMENT_COLUMNS * DEPTH_PIECES;  // of 16 bytes
