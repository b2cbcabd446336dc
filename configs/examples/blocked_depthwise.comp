// A depthwise convolution and ReLU on channels in blocks of four: x is [N][C/4][H][W][4], w is [C/4][KH][KW][4].
#version 450

layout(local_size_x = 8, local_size_y = 8) in;

// Constants with the sizes' names are filled in, so each window gets a pipeline of its own.
layout(constant_id = 0) const int KH = 3;
layout(constant_id = 1) const int KW = 3;
layout(constant_id = 2) const int STRIDE_H = 1;
layout(constant_id = 3) const int STRIDE_W = 1;

layout(binding = 0) readonly buffer Input { vec4 x[]; };
layout(binding = 1) readonly buffer Weights { vec4 w[]; };
layout(binding = 2) writeonly buffer Output { vec4 y[]; };

layout(push_constant) uniform Sizes { int H, W, OH, OW, PAD_H, PAD_W, blocks; };

void main() {
    ivec3 id = ivec3(gl_GlobalInvocationID);
    if (id.x >= OW || id.y >= OH) return;

    vec4 sum = vec4(0.0);
    for (int r = 0; r < KH; r++) {
        for (int s = 0; s < KW; s++) {
            int row = id.y * STRIDE_H - PAD_H + r, column = id.x * STRIDE_W - PAD_W + s;
            if (row < 0 || row >= H || column < 0 || column >= W) continue;
            sum += x[(id.z * H + row) * W + column] * w[(id.z % blocks * KH + r) * KW + s];
        }
    }
    y[(id.z * OH + id.y) * OW + id.x] = max(sum, 0.0);
}
