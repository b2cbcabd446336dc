#version 450
// A softmax of each row, one row to an invocation. Without CENTERED, large values overflow.

layout(local_size_x = 8) in;
layout(constant_id = 0) const bool CENTERED = true;
layout(push_constant) uniform Sizes { uint rows, columns; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };

void main() {
    if (gl_GlobalInvocationID.x >= rows) return;
    uint first = gl_GlobalInvocationID.x * columns;
    float center = CENTERED ? x[first] : 0.0, total = 0;
    for (uint i = 0; CENTERED && i < columns; ++i) center = max(center, x[first + i]);
    for (uint i = 0; i < columns; ++i) total += exp(x[first + i] - center);
    for (uint i = 0; i < columns; ++i) y[first + i] = exp(x[first + i] - center) / total;
}
