// The activated weights in the order in which a workgroup reads them:
// [group][filter tile][block of products][filter][product].

#include "conv/conv.glsl"
#include "conv/product_order.glsl"

SIZE(40, TILE_FILTERS);
SIZE(41, BLOCK_PRODUCTS);

uint PACKED_WEIGHTS = G * PADDED_FILTERS * PADDED_PRODUCTS;

Value packed_weight(uint offset) {
    uint product_number = peel(offset, BLOCK_PRODUCTS), filter_number = peel(offset, TILE_FILTERS);
    product_number += peel(offset, PADDED_PRODUCTS / BLOCK_PRODUCTS) * BLOCK_PRODUCTS;
    filter_number += peel(offset, PADDED_FILTERS / TILE_FILTERS) * TILE_FILTERS;
    uint group = offset;

    Product product = product_at(product_number);
    if (filter_number >= GROUP_FILTERS || product.channel >= GROUP_CHANNELS) return Value(0);
    return activated_weight(group * GROUP_FILTERS + filter_number, product.tap, product.channel);
}
