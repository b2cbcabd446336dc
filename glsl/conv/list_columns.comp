#version 460
// Writes a table of the implicit GEMM's columns to y, so that its inner loop divides by nothing. For each run
// of columns: its offset from the window's first tap, in runs, and its tap's bits.

#include "common/prelude.glsl"
#include "conv/conv.glsl"
#include "conv/columns.glsl"

SIZE(40, RUN);
SIZE(41, ENTRIES);

void main() {
    if (invocation_number() >= ENTRIES) return;
    Product product = product_at(invocation_number() * RUN);
    uint bits =
        product.channel < GROUP_CHANNELS ? tap_word(uvec3(1) << tap_coordinates(product.tap)) : NO_TAP;
    Write8(y).at[invocation_number()] = uvec2(column_offset(product, RUN), bits);
}
