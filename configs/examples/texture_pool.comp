// An average pool on textures. Each texel holds four channels, and the depth runs over images and blocks.
#version 450

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler3D x;
layout(binding = 1, FORMAT) uniform writeonly image3D y;

layout(push_constant) uniform Window { ivec2 taps, step, padding; };

void main() {
    ivec3 position = ivec3(gl_GlobalInvocationID);
    if (any(greaterThanEqual(position, imageSize(y)))) return;

    ivec2 corner = position.xy * step - padding;
    ivec2 first = max(corner, 0), end = min(corner + taps, textureSize(x, 0).xy);
    vec4 sum = vec4(0.0);
    for (int row = first.y; row < end.y; row++) {
        for (int column = first.x; column < end.x; column++) {
            sum += texelFetch(x, ivec3(column, row, position.z), 0);
        }
    }
    ivec2 counted = end - first;
    imageStore(y, position, sum / float(counted.x * counted.y));
}
