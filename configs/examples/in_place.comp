// a = OPERATION(a, b), in place. A shorter b repeats, as a bias does.
#version 450

layout(local_size_x = 64) in;

layout(binding = 0) buffer Target { float target[]; };
layout(binding = 1) readonly buffer Operand { float operand[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < target.length()) target[i] = OPERATION(target[i], operand[i % operand.length()]);
}
