// The gradient of a conv by its weights: dw[filter, tap, channel] sums dy[pixel, filter] times the x that
// the tap reads there, over the pixels of the whole batch. The sizes are those of the forward conv.
//
// The tuned kernels split that sum among workgroups. Each leaves its part in `partial`, as
// [split][bundle][filter][tap and channel], and finish.comp adds the parts in a fixed order.

#include "common/window.glsl"

layout(push_constant) uniform Arguments {
    Buffer x, dy, dw;
    Buffer partial;
    uint first_workgroup;
};

SIZE(21, K);  // filters: the channels of dy
SIZE(22, GROUP_CHANNELS);
SIZE(23, GROUP_FILTERS);
SIZE(24, FILTER_STRIDE);  // of dw
SIZE(25, TAP_STRIDE);
SIZE(26, CHANNEL_STRIDE);

// A bundle is one group, or several small ones that are multiplied as if they were one.
SIZE(27, BUNDLES);
SIZE(28, BUNDLE_CHANNELS);
SIZE(29, PADDED_FILTERS);  // of a bundle's part
SIZE(30, PADDED_COLUMNS);
SIZE(31, SPLITS);

uint PIXELS = N * OUTPUT_PIXELS;

uint weight_index(uint filter_number, uint tap, uint channel) {
    return filter_number * FILTER_STRIDE + tap * TAP_STRIDE + channel * CHANNEL_STRIDE;
}

uint partial_index(uint split, uint bundle, uint bundle_filter, uint column) {
    return ((split * BUNDLES + bundle) * PADDED_FILTERS + bundle_filter) * PADDED_COLUMNS + column;
}

// As `inside`, for the hot loops: NVIDIA's compiler makes three times the instructions of a vector's
// comparison.
bool is_in_input(uvec3 position) {
    bool in_row = position.x < W, in_plane = position.y < H, in_volume = position.z < D;
    return in_row && in_plane && in_volume;
}

uvec4 piece_or_zeros(bool exists, Buffer source, uint index, uint lanes) {
    uvec4 bits = uvec4(0);
    if (exists) bits = load_piece(source, index, lanes * BYTES(IN));
    return bits;
}

// `precise`, so that no pipeline reorders a sum and all give the same bits.
float multiply_add(float a, float b, float sum) {
    precise float result = fma(a, b, sum);
    return result;
}
