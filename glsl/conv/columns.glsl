// Where a column of the implicit GEMM's matrix finds its cells in x.

#include "conv/product_order.glsl"

const uint NO_TAP = 1u << 31;  // no row has this bit

// From the window's first tap, in runs of so many elements.
uint column_offset(Product product, uint run) {
    return input_pixel(tap_coordinates(product.tap) * DILATION) * (C / run) + product.channel / run;
}

// A word with a bit for each tap along each axis: those of the width first.
uint tap_word(uvec3 bits) { return bits.x | bits.y << KW | bits.z << KW + KH; }
