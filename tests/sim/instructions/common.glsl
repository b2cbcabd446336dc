// Each EXACT or CLOSE fills a row with its value in all 64 invocations, and notes its line.

#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 16, local_size_y = 4) in;
layout(binding = 0) readonly buffer Words { uint words[]; };   // 128, of any bits
layout(binding = 1) readonly buffer Reals { float reals[]; };  // 128, from -1 to 1
layout(binding = 2) writeonly buffer Exact { uint exact[]; };
layout(binding = 3) writeonly buffer Close { float close[]; };
layout(binding = 4) writeonly buffer Lines { uint lines[]; };

uint t = gl_LocalInvocationIndex, row = 0;
uint a = words[t], b = words[t + 64];
float x = reals[t], y = reals[t + 64];

void put(uint bits, float real, uint line) {
    exact[row * 64 + t] = bits;
    close[row * 64 + t] = real;
    if (t == 0) lines[row] = line;
    row++;
}
#define EXACT(value) put(uint(value), 0, __LINE__)
#define CLOSE(value) put(0, float(value), __LINE__)
