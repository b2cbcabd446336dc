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
layout(constant_id = 66) const uint RUN = 4;          // channels in one load of x: a piece, or half
layout(constant_id = 77) const uint SIDES = 2;
layout(constant_id = 67) const bool FETCHES_EARLY = false;  // before the barrier, so that none is put off

const uint RUNS = LANES / RUN;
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

// Where this invocation's pieces lie: in pieces from a pixel of dy, and in runs from a window's first tap.
uint filter_offsets[FILTER_LOADS], column_offsets[COLUMN_LOADS * RUNS];
uvec3 column_reaches[COLUMN_LOADS * RUNS];

// A piece past the last filter or column repeats that one. Its sums are never read.
void choose_pieces(Tile tile) {
    uint filter_pieces = BUNDLE_FILTERS / LANES, channel_runs = BUNDLE_CHANNELS / RUN;
    UNROLLED(i, FILTER_LOADS) {
        uint piece = tile.first_filter / LANES + i * ROW_THREADS + fetched_piece;
        if (BUNDLE_FILTERS < PADDED_FILTERS) piece = min(piece, filter_pieces - 1);
        filter_offsets[i] = tile.bundle * filter_pieces + piece;
    }
    UNROLLED(i, COLUMN_LOADS * RUNS) {
        uint piece = tile.first_column / LANES + i / RUNS * ROW_THREADS + fetched_piece;
        uint tap = min(piece * RUNS + i % RUNS, TAPS * channel_runs - 1), run = peel(tap, channel_runs);
        column_reaches[i] = peel(tap, WINDOW) * DILATION;
        column_offsets[i] = (input_pixel(column_reaches[i]) * BUNDLES + tile.bundle) * channel_runs + run;
    }
}

bool fetches(uint load, uint pieces) {
    return pieces % ROW_THREADS == 0 || load * ROW_THREADS + fetched_piece < pieces;
}

uvec4 fetched_dy[PASSES][FILTER_LOADS], fetched_x[PASSES][COLUMN_LOADS];

uvec4 gather(bool wanted, uint first_run, uvec3 origin, uint column) {
    bool within = PADDED == 0 || is_in_input(origin + column_reaches[column]);
    return piece_or_zeros(wanted && within, x, first_run + column_offsets[column], RUN);
}

// What is fetched past the tile's end is never multiplied. Past the last pixel, it is zeros.
void fetch(uint first_pixel) {
    UNROLLED(pass, PASSES) {
        uint pixel = min(first_pixel, (PIXELS - 1) / STEP * STEP) + pass * ROWS_AT_ONCE + fetched_row,
             image = pixel;
        bool whole_steps = PIXELS % STEP == 0, before_end = pixel < PIXELS,
             exists = whole_steps || before_end;
        uvec3 origin = window_origin(peel(image, OUTPUT_SIZE));
        uint x_pixel = POINTWISE == 1 ? pixel : image * INPUT_PIXELS + input_pixel(origin);
        uint first_piece = pixel * (BUNDLES * BUNDLE_FILTERS / LANES),
             first_run = x_pixel * (BUNDLES * BUNDLE_CHANNELS / RUN);
        UNROLLED(i, FILTER_LOADS) {
            bool wanted = fetches(i, FILTER_PIECES) && exists;
            fetched_dy[pass][i] = piece_or_zeros(wanted, dy, first_piece + filter_offsets[i], LANES);
        }
        UNROLLED(i, COLUMN_LOADS) {
            bool wanted = fetches(i, COLUMN_PIECES) && exists;
            fetched_x[pass][i] = gather(wanted, first_run, origin, i * RUNS);
            if (RUNS == 2) fetched_x[pass][i].zw = gather(wanted, first_run, origin, (i + 1) * RUNS - 1).xy;
        }
    }
}

// Shared memory has STEP rows for each side. With two sides, one is multiplied while the next step goes into
// the other; with one, more workgroups fit a core.
void share_dy(uint row, uint piece, uvec4 bits);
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
        if (FETCHES_EARLY) fetch(pixel + STEP);
        barrier();
        if (!FETCHES_EARLY) fetch(pixel + STEP);
        multiply(first_row);
        if (SIDES == 1) barrier();
        first_row = (first_row + STEP) % (SIDES * STEP);
    }
}
