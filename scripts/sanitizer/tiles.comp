// y = a b. A workgroup makes a tile of 32 x 32 through shared memory, and an invocation 4 x 4 of that.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Push { uint columns, depth; };
const uint SIDE = 32;
shared float left[SIDE * SIDE], right[SIDE * SIDE];

void main() {
    uint thread = gl_LocalInvocationID.x, row = thread / 8 * 4, column = thread % 8 * 4;
    uvec2 tile = gl_WorkGroupID.xy * SIDE;
    vec4 sums[4] = {vec4(0), vec4(0), vec4(0), vec4(0)};
    for (uint start = 0; start < depth; start += SIDE) {
        for (uint cell = thread; cell < SIDE * SIDE; cell += 64) {
            left[cell] = a[(tile.y + cell / SIDE) * depth + start + cell % SIDE];
            right[cell] = b[(start + cell / SIDE) * columns + tile.x + cell % SIDE];
        }
        barrier();
        for (uint k = 0; k < SIDE; k++) {
            uint at = k * SIDE + column;
            vec4 factors = vec4(right[at], right[at + 1], right[at + 2], right[at + 3]);
            for (uint i = 0; i < 4; i++) sums[i] += left[(row + i) * SIDE + k] * factors;
        }
        barrier();
    }
    for (uint i = 0; i < 16; i++)
        y[(tile.y + row + i / 4) * columns + tile.x + column + i % 4] = sums[i / 4][i % 4];
}
