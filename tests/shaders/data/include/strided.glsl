// In the manner of ggml: types come from defines, and every tensor has four sizes and four strides.
#extension GL_EXT_shader_16bit_storage : require

layout(push_constant) uniform parameter {
    uint total;
    uint a0, a1, a2, a3, sa0, sa1, sa2, sa3;
    uint b0, b1, b2, b3, sb0, sb1, sb2, sb3;
    uint d0, d1, d2, d3, sd0, sd1, sd2, sd3;
    uint misalign;
    float param1, param2;
    int param3, param4;
} p;

layout(binding = 0) readonly buffer A { A_TYPE data_a[]; };
layout(binding = 0) readonly buffer APacked { uvec2 data_a_packed[]; };
layout(binding = 1) readonly buffer B { B_TYPE data_b[]; };
layout(binding = 2) writeonly buffer D { D_TYPE data_d[]; };
layout(binding = 3) buffer Partials { float partials[]; };
