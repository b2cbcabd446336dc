// What the kernels of the pairs share. Each workgroup has one row. A name that begins with F_ plants a fault.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer First { T a[]; };
layout(binding = 1) readonly buffer Second { T b[]; };
layout(binding = 2) readonly buffer Third { T c[]; };
layout(binding = 3) buffer Output { Y y[]; };
layout(push_constant) uniform Push { int n, m, count; };  // the row lengths of a and y, and the rows of b

#define row int(gl_WorkGroupID.x)
#define lane int(gl_LocalInvocationID.x)
#define A(i) float(a[row * n + (i)])
#define B(i) float(b[row * n + (i)])
#define OUT(i, value) y[row * m + (i)] = Y(value)
#define EACH(i, end) for (int i = lane; i < (end); i += 64)
#define ALONE(i, end) for (int i = 0; i < (end) && lane == 0; i++)

const float INFINITY = uintBitsToFloat(0x7F800000u);
shared float partial[64];

float reduced(float value, bool is_max) {
    barrier();
    partial[lane] = value;
    for (int width = 32; width > 0; width /= 2) {
        barrier();
        if (lane < width) {
            float other = partial[lane + width];
            partial[lane] = is_max ? max(partial[lane], other) : partial[lane] + other;
        }
    }
    barrier();
    return partial[0];
}

float sum_of(float value) { return reduced(value, false); }
float max_of(float value) { return reduced(value, true); }
