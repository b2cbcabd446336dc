// The gradient as a product of matrices. Its rows are filters, its columns are taps and channels, and its
// depth is the pixels. Both operands are channels last, so STEP pixels of each are STEP rows of whole pieces.

#include "common/lanes.glsl"
#include "weight_gradient/gradient.glsl"

SIZE(32, BUNDLE_FILTERS);
SIZE(33, SPLIT_PIXELS);
SIZE(34, PADDED);     // whether any window leaves the input
SIZE(35, POINTWISE);  // whether each pixel of dy reads the same pixel of x

layout(constant_id = 70) const uint TILE_FILTERS = 64;
layout(constant_id = 71) const uint TILE_COLUMNS = 64;
layout(constant_id = 72) const uint OWN_FILTERS = 32;  // of one invocation, or on matrix units one subgroup
layout(constant_id = 73) const uint OWN_COLUMNS = 32;
layout(constant_id = 74) const uint STEP = 16;
layout(constant_id = 75) const uint ROW_THREADS = 8;  // how many invocations fetch one pixel's pieces

const uint FILTER_PIECES = TILE_FILTERS / LANES, COLUMN_PIECES = TILE_COLUMNS / LANES;
const uint FILTER_LOADS = (FILTER_PIECES + ROW_THREADS - 1) / ROW_THREADS;
const uint COLUMN_LOADS = (COLUMN_PIECES + ROW_THREADS - 1) / ROW_THREADS;
const uint ROWS_AT_ONCE = THREADS / ROW_THREADS, PASSES = STEP / ROWS_AT_ONCE;

uint fetched_row = gl_LocalInvocationID.x / ROW_THREADS, fetched_piece = gl_LocalInvocationID.x % ROW_THREADS;

// The part of the product that one workgroup computes.
struct Tile {
    uint bundle, first_filter, first_column, split;
    uint begin, end;  // pixels
};

Tile find_tile() {
    Tile tile;
    tile.split = workgroup_number();
    tile.first_column = peel(tile.split, PADDED_COLUMNS / TILE_COLUMNS) * TILE_COLUMNS;
    tile.first_filter = peel(tile.split, PADDED_FILTERS / TILE_FILTERS) * TILE_FILTERS;
    tile.bundle = peel(tile.split, BUNDLES);
    tile.begin = tile.split * SPLIT_PIXELS;
    tile.end = min(tile.begin + SPLIT_PIXELS, PIXELS);
    return tile;
}

// Where this invocation's pieces lie, counted in pieces from a pixel of dy and from a window's first tap.
uint filter_offsets[FILTER_LOADS], column_offsets[COLUMN_LOADS];
uvec3 column_reaches[COLUMN_LOADS];

// A piece past the last filter or column repeats that one. Its sums are never read.
void choose_pieces(Tile tile) {
    uint filter_pieces = BUNDLE_FILTERS / LANES, channel_pieces = BUNDLE_CHANNELS / LANES;
    UNROLLED(i, FILTER_LOADS) {
        uint piece = tile.first_filter / LANES + i * ROW_THREADS + fetched_piece;
        if (BUNDLE_FILTERS < PADDED_FILTERS) piece = min(piece, filter_pieces - 1);
        filter_offsets[i] = tile.bundle * filter_pieces + piece;
    }
    UNROLLED(i, COLUMN_LOADS) {
        uint tap =
            min(tile.first_column / LANES + i * ROW_THREADS + fetched_piece, TAPS * channel_pieces - 1);
        uint piece = peel(tap, channel_pieces);
        column_reaches[i] = peel(tap, WINDOW) * DILATION;
        column_offsets[i] = (input_pixel(column_reaches[i]) * BUNDLES + tile.bundle) * channel_pieces + piece;
    }
}

bool fetches(uint load, uint pieces) {
    return pieces % ROW_THREADS == 0 || load * ROW_THREADS + fetched_piece < pieces;
}

uvec4 fetched_dy[PASSES][FILTER_LOADS], fetched_x[PASSES][COLUMN_LOADS];

uvec4 piece_or_zeros(bool exists, Buffer source, uint index) {
    uvec4 bits = uvec4(0);
    if (exists) bits = load_piece(source, index, LANES * BYTES(IN));
    return bits;
}

void fetch(uint first_pixel) {
    UNROLLED(pass, PASSES) {
        uint pixel = first_pixel + pass * ROWS_AT_ONCE + fetched_row, image = pixel;
        bool exists = PIXELS % STEP == 0 || pixel < PIXELS;
        uvec3 origin = window_origin(peel(image, OUTPUT_SIZE));
        uint x_pixel = POINTWISE == 1 ? pixel : image * INPUT_PIXELS + input_pixel(origin);
        UNROLLED(i, FILTER_LOADS) {
            uint index = pixel * (BUNDLES * BUNDLE_FILTERS / LANES) + filter_offsets[i];
            fetched_dy[pass][i] = piece_or_zeros(exists && fetches(i, FILTER_PIECES), dy, index);
        }
        UNROLLED(i, COLUMN_LOADS) {
            bool wanted =
                exists && fetches(i, COLUMN_PIECES) && (PADDED == 0 || inside(origin + column_reaches[i]));
            uint index = x_pixel * (BUNDLES * BUNDLE_CHANNELS / LANES) + column_offsets[i];
            fetched_x[pass][i] = piece_or_zeros(wanted, x, index);
        }
    }
}

// Each kernel has two sides of shared memory: one is multiplied while the next step goes into the other.
void share_dy(uint row, uint piece, uvec4 bits);  // the second side's rows follow the first's
void share_x(uint row, uint piece, uvec4 bits);
void multiply(uint first_row);

void share(uint first_row) {
    UNROLLED(pass, PASSES) {
        uint row = first_row + pass * ROWS_AT_ONCE + fetched_row;
        UNROLLED(i, FILTER_LOADS) {
            if (fetches(i, FILTER_PIECES))
                share_dy(row, i * ROW_THREADS + fetched_piece, fetched_dy[pass][i]);
        }
        UNROLLED(i, COLUMN_LOADS) {
            if (fetches(i, COLUMN_PIECES)) share_x(row, i * ROW_THREADS + fetched_piece, fetched_x[pass][i]);
        }
    }
}

void sum_pixels(Tile tile) {
    choose_pieces(tile);
    fetch(tile.begin);
    uint first_row = 0;
    ROLLED for (uint pixel = tile.begin; pixel < tile.end; pixel += STEP) {
        share(first_row);
        if (pixel + STEP < tile.end) fetch(pixel + STEP);
        barrier();
        multiply(first_row);
        first_row ^= STEP;
    }
}
