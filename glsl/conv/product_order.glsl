// The order in which the tuned kernels sum: all taps of CHUNK channels, then those of the next CHUNK.
// Neighbouring taps read the same pixels, which are then still in the cache.

SIZE(34, CHUNK);
SIZE(35, PADDED_PRODUCTS);  // of the packed weights, which zeros fill out to whole tiles
SIZE(36, PADDED_FILTERS);   // in one group

struct Product {
    uint tap;
    uint channel;  // within the group; past its end for a product that is padding
};

Product product_at(uint number) {
    uint channel = peel(number, CHUNK), tap = peel(number, TAPS);
    return Product(tap, number * CHUNK + channel);
}
