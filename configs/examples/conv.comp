// A direct 2D convolution, channels last. Each invocation computes TILE filters of one output pixel.
#version 450
#extension GL_EXT_shader_16bit_storage : require

layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 0) const int TILE = 1;

// These have the tensors' names, so they need no `bind`.
layout(binding = 0) readonly buffer Input { float x[]; };
layout(binding = 1) readonly buffer Weights { WEIGHT w[]; };
layout(binding = 2) readonly buffer Bias { float bias[]; };
layout(binding = 3) writeonly buffer Output { float y[]; };

// These have the sizes' names, so they need no `push`.
layout(push_constant) uniform Sizes {
    int H, W, C, K, OH, OW, KH, KW;
    int STRIDE_H, STRIDE_W, DILATION_H, DILATION_W, PAD_H, PAD_W;
};

void main() {
    ivec3 id = ivec3(gl_GlobalInvocationID);
    if (id.x >= OW || id.y >= OH) return;
    int tiles = (K + TILE - 1) / TILE;
    int n = id.z / tiles, first = id.z % tiles * TILE;

    float sums[TILE];
    for (int t = 0; t < TILE; t++) sums[t] = bias[min(first + t, K - 1)];
    for (int r = 0; r < KH; r++) {
        for (int s = 0; s < KW; s++) {
            int row = id.y * STRIDE_H - PAD_H + r * DILATION_H;
            int column = id.x * STRIDE_W - PAD_W + s * DILATION_W;
            if (row < 0 || row >= H || column < 0 || column >= W) continue;
            for (int c = 0; c < C; c++) {
                float value = x[((n * H + row) * W + column) * C + c];
                for (int t = 0; t < TILE; t++) {
                    sums[t] += value * float(w[((min(first + t, K - 1) * KH + r) * KW + s) * C + c]);
                }
            }
        }
    }
    for (int t = 0; t < TILE && first + t < K; t++) y[((n * OH + id.y) * OW + id.x) * K + first + t] = sums[t];
}
