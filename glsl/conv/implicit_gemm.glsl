// Convolution as a product of matrices, of which one is never built. Its rows are output pixels, its columns
// the products of one sum, and its cells are gathered from x, LANES columns at a time.

#include "conv/conv.glsl"
#include "conv/columns.glsl"
#include "conv/split.glsl"

SIZE(38, SPLIT_PRODUCTS);
SIZE(39, PADDED);  // whether any window leaves the input

layout(constant_id = 66) const uint RUN = 1;        // how many columns are neighbours in x
layout(constant_id = 67) const bool LISTED = true;  // whether list_columns.comp has filled `column_table`

const uint RUNS = LANES / RUN;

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

// The first of a tile's packed weights, which lie product after product, in pieces of so many.
uint first_weight(Tile tile, uint piece) {
    return (tile.group * PADDED_FILTERS + tile.first_filter) / piece * PADDED_PRODUCTS;
}

struct Row {
    uint start;  // in runs, of the window's first tap
    uint taps_outside;
    uvec3 origin;
};

// A row past the last pixel repeats that one; its sums are never stored.
Row row_at(uint pixel, uint group) {
    Row row;
    uint image = min(pixel, PIXELS - 1);
    row.origin = window_origin(peel(image, OUTPUT_SIZE));
    row.start = input_offset(image, row.origin, group * GROUP_CHANNELS, RUN);
    row.taps_outside = NO_TAP;
    if (LISTED && PADDED == 1) {
        uvec3 begin = taps_before(row.origin, uvec3(0)), end = taps_before(row.origin, INPUT_SIZE);
        row.taps_outside = ~tap_word((uvec3(1) << end) - (uvec3(1) << begin));
    }
    return row;
}

struct Column {
    uint offset;  // in runs, from the window's first tap
    uint tap_bits;
    uvec3 reach;
};

Column columns[RUNS];

// Turns to the LANES columns from this product on.
void select_columns(uint first_product) {
    UNROLLED(run, RUNS) {
        if (LISTED) {
            uvec2 entry = Read8(column_table).at[first_product / RUN + run];
            columns[run] = Column(entry.x, entry.y, uvec3(0));
        } else {
            Product product = product_at(first_product + run * RUN);
            uint bits = product.channel < GROUP_CHANNELS ? 0 : NO_TAP;
            columns[run] = Column(column_offset(product, RUN), bits, tap_coordinates(product.tap) * DILATION);
        }
    }
}

// Puts a run of so many bytes into a piece of zeros. A run of less than a word shares that with others.
void place_run(inout uvec4 piece, uint first_byte, uint bytes, uvec4 run) {
    uint first_word = first_byte / 4, shift = (first_byte % 4) * 8;
    UNROLLED(word, ceil_div(bytes, 4)) piece[first_word + word] |= run[word] << shift;
}

// The cells of a row in the selected columns, packed as in x.
uvec4 gather(Row row) {
    const uint bytes = RUN * BYTES(IN);
    uvec4 piece = uvec4(0);
    UNROLLED(run, RUNS) {
        bool exists = (row.taps_outside & columns[run].tap_bits) == 0 &&
                      (LISTED || PADDED == 0 || inside(row.origin + columns[run].reach));
        uvec4 bits = uvec4(0);
        if (exists) bits = load_piece(x, row.start + columns[run].offset, bytes);
        place_run(piece, run * bytes, bytes, bits);
    }
    return piece;
}

// A split sum gets it from finish.comp.
Lanes plus_own_residual(Filters filters, uint pixel, Lanes sums) {
    if (!HAS_RESIDUAL || SPLITS > 1) return sums;
    return plus_residual(sums, residual_of(filters, WHOLE_RUNS, Spot(pixel, 0, pixel < PIXELS)));
}

// Writes the sums of the filters from `group_filter` on, which have their own residual.
void deliver(Tile tile, Filters filters, uint pixel, uint group_filter, Lanes sums) {
    if (pixel >= PIXELS || filters.count <= 0) return;
    if (SPLITS == 1) {
        write_filters(filters, WHOLE_RUNS, spot_at(pixel), sums);
        return;
    }
    UNROLLED(quad, LANES / 4) {
        Quad part =
            Quad(sums.at[quad * 4], sums.at[quad * 4 + 1], sums.at[quad * 4 + 2], sums.at[quad * 4 + 3]);
        WriteQuads(partial).at[partial_quad(tile.split, pixel, tile.group, group_filter) + quad] = part;
    }
}

Lanes as_lanes(Quad quad) {
    Lanes lanes;
    UNROLLED(lane, 4) lanes.at[lane] = quad[lane];
    return lanes;
}
