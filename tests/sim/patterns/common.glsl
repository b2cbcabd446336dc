// Each `void name()` of a file in this folder is a pattern, run by 4 workgroups of 64 with subgroups of 32.
// With FAULT false it is right. With FAULT true it has just the findings that its lines are marked with.
// A pattern with no mark is right, however suspicious it looks.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint PATTERN = 0;
layout(constant_id = 1) const bool FAULT = false;

layout(binding = 0) readonly buffer X { float x[]; };  // 256, from -128 to 127
layout(binding = 0) readonly buffer Quads { vec4 quads[]; };
layout(binding = 1) coherent buffer Y { float y[]; };  // 256, unwritten
layout(binding = 1) coherent buffer Words { uint words[]; };
layout(binding = 1) coherent buffer Bytes { uint8_t bytes[]; };
layout(binding = 2) coherent buffer Counts { uint counts[]; };  // 8 zeros
layout(binding = 2) buffer CachedCounts { uint cached_counts[]; };
layout(binding = 2) coherent buffer Header {
    uint header;
    uint entries[];
};
layout(binding = 3) coherent buffer Work { float work[]; };  // 256, unwritten
layout(binding = 3) buffer Cached { float cached[]; };
layout(binding = 3) workgroupcoherent buffer Nearby { float nearby[]; };
layout(binding = 3) nonprivate buffer Unflushed { float unflushed[]; };
layout(binding = 3) restrict buffer Unshared { float unshared[]; };
layout(binding = 4) readonly buffer Five { uint five[]; };   // 5 bytes
layout(binding = 5, r32f) uniform image2D canvas;            // 16 x 16, unwritten
layout(binding = 5, r32f) coherent uniform image2D coherent_canvas;
layout(binding = 6) uniform sampler2D picture;               // 16 x 16
layout(binding = 7) readonly buffer Copy { float at[]; } copies[2];  // both are x

layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(buffer_reference, buffer_reference_align = 16) buffer Vectors { vec4 at[]; };
layout(push_constant) uniform Push {
    uvec2 y_address;
    uint zero;
};

shared float tile[64];
shared float grid[8][8];
shared float flag;
shared uint total;
shared float wide[512];

#define Sums coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>
const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor;
const int BUFFERS = gl_StorageSemanticsBuffer;

uint t = gl_LocalInvocationID.x, group = gl_WorkGroupID.x, i = gl_GlobalInvocationID.x;
ivec2 pixel = ivec2(i % 16, i / 16);
