// In the manner of ncnn: channels first, options as constants, and each size a constant or, if that is 0, pushed.
#version 450

layout(constant_id = 0) const int kernel_w = 1;
layout(constant_id = 1) const int stride_w = 1;
layout(constant_id = 2) const int stride_h = 1;
layout(constant_id = 3) const int bias_term = 0;
layout(constant_id = 4) const bool leaky = false;
layout(constant_id = 5) const float slope = 0;
layout(constant_id = 10) const int w = 0;
layout(constant_id = 11) const int h = 0;
layout(constant_id = 12) const int c = 0;
layout(local_size_x_id = 233, local_size_y_id = 234, local_size_z_id = 235) in;

layout(binding = 0) readonly buffer bottom_blob { sfp bottom_blob_data[]; };
layout(binding = 1) writeonly buffer top_blob { sfp top_blob_data[]; };
layout(binding = 2) readonly buffer weight_blob { sfp weight_data[]; };
layout(binding = 3) readonly buffer bias_blob { sfp bias_data[]; };

layout(push_constant) uniform parameter { int w, h, c, outw, outh, outc; } p;

void main() {
    ivec3 g = ivec3(gl_GlobalInvocationID);
    if (g.x >= p.outw || g.y >= p.outh || g.z >= p.outc) return;
    float sum = bias_term == 1 ? load1(bias_data, g.z) : 0.0;
    int tap = g.z * psc(c) * kernel_w * kernel_w;
    for (int z = 0; z < psc(c); z++) {
        for (int y = 0; y < kernel_w; y++) {
            for (int x = 0; x < kernel_w; x++) {
                int place = (z * psc(h) + g.y * stride_h + y) * psc(w) + g.x * STRIDE_ALONG_X + x;
                sum += load1(weight_data, tap++) * load1(bottom_blob_data, place);
            }
        }
    }
    top_blob_data[(g.z * p.outh + g.y) * p.outw + g.x] = leaky && sum < 0.0 ? sum * slope : sum;
}
