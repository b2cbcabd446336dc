// Where a column of the implicit GEMM's matrix finds its cells in x.

#include "conv/product_order.glsl"

layout(constant_id = 77) const bool X_CHANNELS_FIRST = false;  // then a run is one element

const uint NO_TAP = 1u << 31;  // no row has this bit

// In runs of so many elements.
uint input_offset(uint image, uvec3 position, uint channel, uint run) {
    if (X_CHANNELS_FIRST) return (image * C + channel) * INPUT_PIXELS + input_pixel(position);
    return (image * INPUT_PIXELS + input_pixel(position)) * (C / run) + channel / run;
}

// From the window's first tap.
uint column_offset(Product product, uint run) {
    return input_offset(0, tap_coordinates(product.tap) * DILATION, product.channel, run);
}

// A word with a bit for each tap along each axis: those of the width first.
uint tap_word(uvec3 bits) { return bits.x | bits.y << KW | bits.z << KW + KH; }
