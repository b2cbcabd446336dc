#version 450
// Doubles an image, whose size it asks.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba32f) readonly uniform image2D x;
layout(binding = 1, rgba32f) writeonly uniform image2D y;

void main() {
    ivec2 size = imageSize(x);
    for (int row = int(gl_LocalInvocationID.y); row < size.y; row += 8) {
        for (int column = int(gl_LocalInvocationID.x); column < size.x; column += 8)
            imageStore(y, ivec2(column, row), 2 * imageLoad(x, ivec2(column, row)));
    }
}
