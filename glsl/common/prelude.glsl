// What every kernel starts with: its types, its sizes, and its place in the grid.
//
// The manifest defines IN, the type of the inputs, and may define OUT. Arithmetic is done on Value.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require

#define FLOAT32 1
#define FLOAT16 2
#define INT32 3
#define INT8 4
#define UINT8 5  // and bool
#define COMPLEX64 6
#define BFLOAT16 7
#define BYTES(type) \
    (type == COMPLEX64 ? 8 : type == FLOAT16 || type == BFLOAT16 ? 2 : type == INT8 || type == UINT8 ? 1 : 4)

#ifndef OUT
#define OUT IN
#endif
#define USES(type) (IN == type || OUT == type)
#define IS_FLOAT (IN == FLOAT32 || IN == FLOAT16 || IN == BFLOAT16)

#if IN == COMPLEX64
#define Value vec2
#elif IS_FLOAT
#define Value float
#define Quad vec4
#define from_bits uintBitsToFloat
#else
#define Value int
#define Quad ivec4
#define from_bits int
#endif

#if IS_FLOAT || IN == COMPLEX64
// SignedZeroInfNanPreserve: without it, a compiler may assume that NaN and infinity never occur.
spirv_execution_mode(capabilities = [4466], 4461, 32);
#endif
#if USES(FLOAT16) || USES(BFLOAT16)
#extension GL_EXT_shader_16bit_storage : require
#endif
#if USES(FLOAT16)
// Only a shader that uses these types asks for shaderFloat16. The build gives it their float controls.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : enable
#endif
#ifdef HAS_INT64  // a kernel for NVIDIA's GPUs alone says so
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif
#if USES(INT8) || USES(UINT8)
#extension GL_EXT_shader_8bit_storage : require
#endif

#define UNROLLED(index, count) [[unroll]] for (uint index = 0; index < (count); ++index)
#define ROLLED [[dont_unroll]]

// A SIZE is the specialization constant fixed_NAME. Left at -1, it is read from here, at its id.
layout(binding = 0) uniform Sizes { uvec4 sizes[16]; };
#define GIVEN(id) sizes[(id) / 4][(id) % 4]
#define SIZE(id, name)                                    \
    layout(constant_id = id) const int fixed_##name = -1; \
    uint name = fixed_##name >= 0 ? uint(fixed_##name) : GIVEN(id)

// A CODE is a number that stands for a name. The host reads it from the module, as the constant code_NAME.
#define CODE(number, name)                                               \
    layout(constant_id = 1000 + number) const uint code_##name = number; \
    const uint name = number

// Ids from 64 are for constants that every pipeline fixes.
layout(constant_id = 64) const uint THREADS = 128;
layout(local_size_x_id = 64) in;

// Work is numbered along one line, which the host may fold into a rectangle, or cut into several dispatches
// if it is heavy. Either may add workgroups at the end, so every kernel checks its number. A whole line reads
// no constants for it, which would take half a microsecond on an H100. These are macros because
// first_workgroup is among each kernel's push constants, which come later.
layout(constant_id = 998) const bool IS_WHOLE_LINE = true;
#define workgroup_number()            \
    (IS_WHOLE_LINE ? gl_WorkGroupID.x \
                   : first_workgroup + gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)
#define invocation_number() (workgroup_number() * THREADS + gl_LocalInvocationID.x)

// Takes the innermost coordinate, of so many, off a row-major offset.
uint peel(inout uint offset, uint count) {
    uint rest = offset / count, coordinate = offset - rest * count;
    offset = rest;
    return coordinate;
}

uint ceil_div(uint numerator, uint denominator) { return (numerator + denominator - 1) / denominator; }

#include "common/narrow.glsl"
#include "common/memory.glsl"
