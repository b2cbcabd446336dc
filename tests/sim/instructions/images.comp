#version 460
#include "common.glsl"

layout(binding = 5) uniform sampler2D nearest_border;
layout(binding = 6) uniform sampler2D linear_edge;
layout(binding = 7) uniform sampler3D linear_repeat;
layout(binding = 8) uniform sampler2DArray layers;
layout(binding = 9) uniform samplerBuffer texels;

void main() {
    vec2 at = (floor(vec2(x, y) * 16) + 0.5) / 16 + 0.5;  // few bits, which every device's filter keeps
    CLOSE(dot(textureLod(nearest_border, at, 0), vec4(1, 2, 3, 4)));
    CLOSE(dot(textureLod(linear_edge, at, 0), vec4(1, 2, 3, 4)));
    CLOSE(textureLodOffset(linear_edge, at, 0, ivec2(1, -2)).y);
    CLOSE(dot(textureLod(linear_repeat, at.xyx, 0), vec4(1, 2, 3, 4)));
    CLOSE(textureLod(layers, vec3(at, t % 5), 0).x + texelFetch(layers, ivec3(a % 8, b % 4, t % 2), 0).y);
    CLOSE(dot(textureGather(nearest_border, at, 1), vec4(1, 2, 3, 4)));
    CLOSE(dot(textureGatherOffset(linear_edge, at, ivec2(1, -2), 3), vec4(1, 2, 3, 4)));
    CLOSE(dot(textureGather(layers, vec3(at, t % 5)), vec4(1, 2, 3, 4)));
    CLOSE(texelFetch(texels, int(a % 16)).z);
    EXACT(textureSize(layers, 0)[t % 3] + 16 * textureSize(texels));
}
