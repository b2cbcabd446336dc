#version 460
// Writes the activated weights to y, in blocks of filters by products:
// [group][filter block][product block][filter][product].

#include "common/prelude.glsl"
#include "conv/conv.glsl"
#include "conv/product_order.glsl"

SIZE(40, BLOCK_FILTERS);
SIZE(41, BLOCK_PRODUCTS);

void main() {
    uint group = invocation_number();
    uint product_number = peel(group, BLOCK_PRODUCTS), filter_number = peel(group, BLOCK_FILTERS);
    product_number += peel(group, PADDED_PRODUCTS / BLOCK_PRODUCTS) * BLOCK_PRODUCTS;
    filter_number += peel(group, PADDED_FILTERS / BLOCK_FILTERS) * BLOCK_FILTERS;
    if (group >= G) return;

    Product product = product_at(product_number);
    Value weight = Value(0);
    if (filter_number < GROUP_FILTERS && product.channel < GROUP_CHANNELS) {
        weight = activated_weight(group * GROUP_FILTERS + filter_number, product.tap, product.channel);
    }
    store(y, invocation_number(), weight);
}
