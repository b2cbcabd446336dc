// A 1D transposed conv, channels last. With FAULT, it forgets that the stride may skip an output.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) readonly buffer Weights { float w[]; };
layout(binding = 2) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Sizes { int N, KW, STRIDE_W, PAD_W, inputs, outputs, channels, filters; };

void main() {
    int id = int(gl_GlobalInvocationID.x), k = id % filters, o = id / filters % outputs, n = id / filters / outputs;
    if (n >= N) return;
    float sum = 0;
    for (int tap = 0; tap < KW; tap++) {
        int distance = o + PAD_W - tap;
        if (distance < 0 || distance / STRIDE_W >= inputs || (FAULT == 0 && distance % STRIDE_W != 0)) continue;
        for (int c = 0; c < channels; c++)
            sum += source[(n * inputs + distance / STRIDE_W) * channels + c] * w[(c * KW + tap) * filters + k];
    }
    target[id] = sum;
}
