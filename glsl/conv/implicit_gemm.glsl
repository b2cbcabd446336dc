// Convolution as a product of matrices, of which one is never built. Its rows are output pixels, its columns
// the products of one sum, and its cells are gathered from a channels-last x, LANES columns at a time.

#include "conv/conv.glsl"
#include "conv/product_order.glsl"
#include "conv/split.glsl"

SIZE(38, SPLIT_PRODUCTS);
SIZE(39, PADDED);  // whether any window leaves the input

layout(constant_id = 66) const uint RUN = 1;        // how many columns are neighbours in x
layout(constant_id = 67) const bool MASKED = true;  // whether a bit for each tap of each axis fits a word

// The part of the product that one workgroup computes.
struct Tile {
    uint first_pixel, group, first_filter, split;
    uint begin, end;  // products
};

Tile find_tile(uint pixels, uint filters) {
    Tile tile;
    uint number = workgroup_number();
    tile.first_filter = peel(number, PADDED_FILTERS / filters) * filters;
    tile.group = peel(number, G);
    tile.first_pixel = peel(number, ceil_div(PIXELS, pixels)) * pixels;
    tile.split = number;
    tile.begin = SPLITS == 1 ? 0 : number * SPLIT_PRODUCTS;
    tile.end = min(tile.begin + SPLIT_PRODUCTS, PADDED_PRODUCTS);
    return tile;
}

struct Row {
    uint start;  // in runs, of the window's first tap
    uint taps_inside;
    uvec3 origin;
};

// A row past the last pixel repeats that one; its sums are never stored.
Row row_at(uint pixel, uint group) {
    Row row;
    uint image = min(pixel, PIXELS - 1);
    row.origin = window_origin(peel(image, OUTPUT_SIZE));
    row.start = (image * INPUT_PIXELS + input_pixel(row.origin)) * (C / RUN) + group * (GROUP_CHANNELS / RUN);
    if (MASKED) {
        uvec3 bits = (uvec3(1) << taps_before(row.origin, INPUT_SIZE)) - (uvec3(1) << taps_before(row.origin, uvec3(0)));
        row.taps_inside = bits.x | bits.y << KW | bits.z << KW + KH;
    }
    return row;
}

struct Column {
    uint offset;  // in runs, from the window's first tap
    uint tap_bits;
    uvec3 reach;
    bool exists;
};

Column column_at(uint product_number) {
    Product product = product_at(product_number);
    uvec3 tap = tap_coordinates(product.tap);
    Column column;
    column.reach = tap * DILATION;
    column.offset = input_pixel(column.reach) * (C / RUN) + product.channel / RUN;
    if (MASKED) column.tap_bits = 1u << tap.x | 1u << KW + tap.y | 1u << KW + KH + tap.z;
    column.exists = PRODUCTS == PADDED_PRODUCTS || product.channel < GROUP_CHANNELS;
    return column;
}

// Adds run number `run` to a piece of LANES cells, which starts as zeros.
void gather(inout uvec4 piece, uint run, Row row, Column column) {
    bool within = MASKED ? (row.taps_inside & column.tap_bits) == column.tap_bits : inside(row.origin + column.reach);
    const uint bytes = RUN * BYTES(IN);
    uvec4 bits = uvec4(0);
    if (column.exists && (PADDED == 0 || within)) bits = load_piece(x, row.start + column.offset, bytes);
    UNROLLED(word, (bytes + 3) / 4) piece[run * bytes / 4 + word] |= bits[word] << run * bytes % 4 * 8;
}

// Hands over the sums of the filters from `group_filter` on.
void deliver(Tile tile, Filters filters, uint pixel, uint group_filter, Lanes sums) {
    if (pixel >= PIXELS || filters.count <= 0) return;
    if (SPLITS == 1) {
        emit(filters, WHOLE_RUNS, pixel, sums);
        return;
    }
    UNROLLED(quad, LANES / 4) {
        Quad part = Quad(sums.at[quad * 4], sums.at[quad * 4 + 1], sums.at[quad * 4 + 2], sums.at[quad * 4 + 3]);
        WriteQuads(partial).at[partial_quad(tile.split, pixel, tile.group, group_filter) + quad] = part;
    }
}

Lanes as_lanes(Quad quad) {
    Lanes lanes;
    UNROLLED(lane, 4) lanes.at[lane] = quad[lane];
    return lanes;
}

Quad unpack_quad(uvec4 piece) { return Quad(unpack(piece, 0), unpack(piece, 1), unpack(piece, 2), unpack(piece, 3)); }
