#version 450
// One of each thing that a Plan can bind.
#extension GL_EXT_buffer_reference : require

layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
struct Pair {
    int count;
    float share;
};

layout(constant_id = 0) const int SHIFT = 0;
layout(constant_id = 1) const bool NEGATES = false;
layout(binding = 0) uniform sampler2D chain;
layout(binding = 1, rgba8) writeonly uniform image2D picture;
layout(binding = 2) uniform samplerBuffer texels;
layout(binding = 3) readonly buffer Window { float window[]; };
layout(binding = 4) readonly buffer Table { Floats table[]; };
layout(set = 1, binding = 0) uniform Scale { float scale; };
layout(set = 1, binding = 1) buffer Pairs { Pair pairs[]; };
layout(push_constant) uniform Push { Floats result; };

void main() {
    result.at[0] = textureLod(chain, vec2(0.25), 0.5).r;
    result.at[1] = texelFetch(texels, 1).r * scale;
    result.at[2] = window[0] + 1000 * window.length();
    result.at[3] = (NEGATES ? -1 : 1) * table[0].at[0] + SHIFT;
    result.at[4] += 1;
    for (int i = 0; i < 2; ++i) pairs[i].share = 0.5 * pairs[i].count;
    imageStore(picture, ivec2(0), vec4(0, 0.2, 0.6, 1));
}
