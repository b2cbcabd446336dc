// The activated weights in the order in which a workgroup reads them:
// [group][filter tile][block of products][filter][product].

#include "conv/conv.glsl"
#include "conv/product_order.glsl"

SIZE(40, TILE_FILTERS);
SIZE(41, BLOCK_PRODUCTS);
SIZE(42, PACKED_GROUPS);  // G; or 1, for all groups' filters side by side

uint PACKED_WEIGHTS = PACKED_GROUPS * PADDED_FILTERS * PADDED_PRODUCTS;

Value packed_weight(uint offset) {
    uint product_number = peel(offset, BLOCK_PRODUCTS), filter_number = peel(offset, TILE_FILTERS);
    product_number += peel(offset, PADDED_PRODUCTS / BLOCK_PRODUCTS) * BLOCK_PRODUCTS;
    filter_number += peel(offset, PADDED_FILTERS / TILE_FILTERS) * TILE_FILTERS;
    uint group = PACKED_GROUPS == G ? offset : filter_number / GROUP_FILTERS;
    if (PACKED_GROUPS != G) filter_number %= GROUP_FILTERS;

    Product product = product_at(product_number);
    if (group >= G || filter_number >= GROUP_FILTERS || product.channel >= GROUP_CHANNELS) return Value(0);
    return activated_weight(group, filter_number, tap_coordinates(product.tap), product.channel);
}
