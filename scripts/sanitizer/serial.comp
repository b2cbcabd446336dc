// One invocation adds up all of x.
#version 450
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y; };

void main() {
    float sum = 0;
    for (uint i = 0; i < x.length(); i++) sum += x[i];
    y = sum;
}
