#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Sizes { uint count, first; }
p;

void main() {
    uint i = p.first + gl_GlobalInvocationID.x;
    if (i < p.count) y[i] = COMBINE(a[i], b[i]);
}
