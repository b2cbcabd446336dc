#version 460
// The product of taps.glsl for wide tiles, whose subgroups share their operands. A band is a strip for each
// part, side by side, and shared memory holds one at a time.
//
// The rows of x are as long as those of dy. Columns are numbered through all images, and so that neighbours
// are one dilation apart. A tap then reads the column before or after its own, unless that is padding.

#define ORDERED_LOADS
#define HAS_INT64
#extension GL_KHR_shader_subgroup_shuffle : require
#include "common/prelude.glsl"
#include "weight_gradient/taps.glsl"

layout(constant_id = 77) const uint TOP_ROW = 0;  // 1 where a band's first and last row of x are all padding

const uint WIDTH = 16 * PARTS, INPUT_ROWS = ROWS + 2 - 2 * TOP_ROW;
// A pixel has some pieces of 16 bytes. A column's spare piece spreads the columns over the banks.
const uint X_PIECES = TILE_CHANNELS / 8, X_COLUMN = INPUT_ROWS * X_PIECES + 1;
const uint DY_PIECES = TILE_FILTERS / 8, DY_COLUMN = ROWS * DY_PIECES + 1;
const uint DY_START = (WIDTH + 2) * X_COLUMN;
const uint X_AT_ONCE = THREADS / WIDTH / X_PIECES,
           X_LOADS = (INPUT_ROWS + X_AT_ONCE - 1) / X_AT_ONCE;  // rows
const uint DY_AT_ONCE = THREADS / WIDTH / DY_PIECES, DY_LOADS = (ROWS + DY_AT_ONCE - 1) / DY_AT_ONCE;

uint COLUMNS = N * W, ROW_BANDS = ceil_div(COLUMNS, WIDTH);
uint BANDS = OD * patch_counts(uvec3(1, ROWS, 1)).y * ROW_BANDS;

// What an invocation fetches first. Its later loads are further down the same column.
struct Share {
    uint piece, column, row;
};

Share share_of(uint pieces, uint columns) {
    uint row = gl_LocalInvocationID.x, piece = peel(row, pieces), column = peel(row, columns);
    return Share(piece, column, row);
}

Share of_x = share_of(X_PIECES, WIDTH), of_dy = share_of(DY_PIECES, WIDTH);
Share of_edges = share_of(X_PIECES, 2);  // the columns of x on both sides of the band

struct Band {
    uint first_column, rows;
    uvec3 corner;
};

uvec4 fetched_x[X_LOADS], fetched_dy[DY_LOADS], fetched_edge;

Band band_of(uint number) {
    uint first_column = peel(number, ROW_BANDS) * WIDTH;
    number *= OW;
    uvec3 corner = peel_patch(number, uvec3(1, ROWS, 1));
    return Band(first_column, corner.y < OH ? ceil_div(OH - corner.y, DILATION_H) : 0, corner);
}

// Leaves the image, and gives the position in its row. The first phases of a row have one column more.
uint peel_column(inout uint number) {
    uint place = peel(number, W), fewer = W / DILATION_W, in_longer = W % DILATION_W * (fewer + 1);
    if (DILATION_W == 1) return place;
    if (place < in_longer) return place % (fewer + 1) * DILATION_W + place / (fewer + 1);
    place -= in_longer;
    return peel(place, max(fewer, 1)) * DILATION_W + place + W % DILATION_W;
}

// A piece past the last channel or filter repeats that one. Its sums are never read.
uvec4 fetch_x(Task task, Band band, Share share, uint column, uint load) {
    uvec3 at = window_origin(band.corner) + uvec3(0, TOP_ROW + share.row, task.depth_tap) * DILATION;
    uint image = column, later_rows = load * X_AT_ONCE;
    at.x = peel_column(image);
    uint channel =
        min(task.first_channel / TILE_CHANNELS * TILE_CHANNELS + share.piece * 8, BUNDLE_CHANNELS - 8);
    uint first =
        (image * INPUT_PIXELS + input_pixel(at)) * X_CHANNELS + task.bundle * BUNDLE_CHANNELS + channel;
    bool in_band = share.row + later_rows < INPUT_ROWS, in_batch = column < COLUMNS;
    bool in_plane = at.y + later_rows * DILATION_H < H, in_volume = at.z < D;
    return piece_or_zeros(in_band && in_batch && in_plane && in_volume, Buffer(moved(x, 2 * int(first))),
                          later_rows * DILATION_H * W * (X_CHANNELS / 8), 8);
}

uvec4 fetch_dy(Task task, Band band, uint load) {
    uint image = band.first_column + of_dy.column, later_rows = load * DY_AT_ONCE;
    bool in_batch = image < COLUMNS, in_band = of_dy.row + later_rows < min(band.rows, ROWS);
    uvec3 at = band.corner + uvec3(peel_column(image), of_dy.row * DILATION_H, 0);
    uint number = min(task.first_filter / TILE_FILTERS * TILE_FILTERS + of_dy.piece * 8, BUNDLE_FILTERS - 8);
    uint first =
        (image * OUTPUT_PIXELS + output_pixel(at)) * DY_CHANNELS + task.bundle * BUNDLE_FILTERS + number;
    return piece_or_zeros(in_batch && in_band, Buffer(moved(dy, 2 * first)),
                          later_rows * DILATION_H * OW * (DY_CHANNELS / 8), 8);
}

void fetch(Task task, Band band) {
    UNROLLED(load, X_LOADS)
        fetched_x[load] = fetch_x(task, band, of_x, band.first_column + of_x.column, load);
    UNROLLED(load, DY_LOADS) fetched_dy[load] = fetch_dy(task, band, load);
    fetched_edge = fetch_x(task, band, of_edges, band.first_column + of_edges.column * (WIDTH + 1) - 1, 0);
}

void share_x(Share share, uint column, uint row, uvec4 bits) {
    if (share.row + row < INPUT_ROWS)
        quads[column * X_COLUMN + (share.row + row) * X_PIECES + share.piece] = uintBitsToFloat(bits);
}

void share_band() {
    UNROLLED(load, X_LOADS) share_x(of_x, 1 + of_x.column, load * X_AT_ONCE, fetched_x[load]);
    UNROLLED(load, DY_LOADS) {
        uint row = of_dy.row + load * DY_AT_ONCE;
        if (row < ROWS)
            quads[DY_START + of_dy.column * DY_COLUMN + row * DY_PIECES + of_dy.piece] =
                uintBitsToFloat(fetched_dy[load]);
    }
    share_x(of_edges, of_edges.column * (WIDTH + 1), 0, fetched_edge);
}

// For the first and the last tap of a row: the bits of the invocation's four products that are no padding.
uvec2[2] masks_of(Band band) {
    uvec2 masks[2] = {uvec2(0), uvec2(0)};
    UNROLLED(product, 4) {
        uint image = band.first_column + part * 16 + product / 2 * 8 + 2 * t + product % 2;
        uint position = peel_column(image), bits = 0xffffu << product % 2 * 16;
        masks[0][product / 2] |= position >= DILATION_W ? bits : 0;
        masks[1][product / 2] |= position + DILATION_W < W ? bits : 0;
    }
    return masks;
}

InputFragment masked(InputFragment whole, uvec2 mask) {
    uvec4 words;
    UNROLLED(word, 4) words[word] = word_of(whole[2 * word], whole[2 * word + 1]);
    return input_fragment(words.xy & mask, words.zw & mask);
}

void load_gradients(uint row) {
    uint first = DY_START + part * 16 * DY_COLUMN + gl_SubgroupID % OWNERS / ACROSS * FILTER_RUN;
    UNROLLED(j, FRAGMENTS)
        coopMatLoad(gradients[row][j], quads, first + (row * DY_PIECES + 2 * j), DY_COLUMN,
                    gl_CooperativeMatrixLayoutColumnMajor);
}

void load_inputs(uint row, uvec2 masks[2]) {
    uint first = part * 16 * X_COLUMN + gl_SubgroupID % ACROSS * 2;
    UNROLLED(tap, 3)
        coopMatLoad(inputs[tap], quads, first + (tap * X_COLUMN + row * X_PIECES), X_COLUMN,
                    gl_CooperativeMatrixLayoutRowMajor);
    inputs[0] = masked(inputs[0], masks[0]);
    inputs[2] = masked(inputs[2], masks[1]);
}

// NVIDIA's compiler unrolls this loop only while it has no condition, so the last row of dy is loaded again.
void multiply_band(Band band, uvec2 masks[2]) {
    load_gradients(0);
    UNROLLED(row, INPUT_ROWS) {
        load_gradients(min(TOP_ROW + row, ROWS - 1));
        load_inputs(row, masks);
        multiply(TOP_ROW + row, band.rows);
    }
}

// The last band is fetched twice, which costs less than a branch.
void sum_pixels(Task task) {
    fetch(task, band_of(min(task.split, BANDS - 1)));
    ROLLED for (uint number = task.split; number < BANDS; number += SPLITS) {
        Band band = band_of(number), next = band_of(number + SPLITS < BANDS ? number + SPLITS : number);
        uvec2 masks[2] = masks_of(band);
        share_band();
        barrier();
        fetch(task, next);
        multiply_band(band, masks);
        barrier();
    }
}

// An invocation has channels 2t, 2t + 1, 2t + 8 and 2t + 9, so it trades a pair with its neighbour.
uvec2 put_in_order(uint n, inout vec4 total) {
    vec2 traded = subgroupShuffleXor(t % 2 == 0 ? total.zw : total.xy, 1);
    total = t % 2 == 0 ? vec4(total.xy, traded) : vec4(traded, total.zw);
    return uvec2(n * 8 + g, t % 2 * 8 + t / 2 * 4);
}
