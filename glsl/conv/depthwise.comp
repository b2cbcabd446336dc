#version 460
// Depthwise convolution of a channels-last plane under a small window. An invocation computes LANES channels
// for a patch of outputs. It asks for all its weights and inputs before it uses any, so that it waits for the
// memory only once. The weights are packed as [tap][channel], in the type of x.

#extension GL_KHR_shader_subgroup_basic : require
#define ORDERED_LOADS
#include "common/prelude.glsl"
#include "conv/conv.glsl"
#include "conv/epilogue.glsl"
#include "common/patches.glsl"

layout(constant_id = 66) const uint ROWS = 1;  // of the patch
layout(constant_id = 67) const uint COLUMNS = 1;
// KH, KW, STRIDE_H and STRIDE_W, which shape the registers.
layout(constant_id = 68) const uint TAPS_H = 1;
layout(constant_id = 69) const uint TAPS_W = 1;
layout(constant_id = 70) const uint ROW_STRIDE = 1;
layout(constant_id = 71) const uint COLUMN_STRIDE = 1;

const uint CELL_ROWS = (ROWS - 1) * ROW_STRIDE + TAPS_H,
           CELL_COLUMNS = (COLUMNS - 1) * COLUMN_STRIDE + TAPS_W;
#define PATCH uvec3(COLUMNS, ROWS, 1)
const uint PIECE = LANES * BYTES(IN);

uvec4 weights[TAPS_H][TAPS_W], cells[CELL_ROWS][CELL_COLUMNS];
Lanes sums[ROWS][COLUMNS];

// Whether a cell so far from its patch's origin is inside the input in all patches, and needs no check.
bvec2 is_always_inside(uvec2 distance) {
    uvec2 last_corner = corner_of(patch_counts(PATCH) - 1, PATCH).xy;
    uvec2 farthest = last_corner * STRIDE.xy + distance;
    return mix(bvec2(false), lessThan(farthest, (INPUT_SIZE + PAD).xy), greaterThanEqual(distance, PAD.xy));
}

void fetch(uint image, uvec3 origin, uint channel) {
    Buffer own_weights = Buffer(moved(w, channel * BYTES(IN)));
    UNROLLED(tap, TAPS_H * TAPS_W)
        weights[tap / TAPS_W][tap % TAPS_W] = load_piece(own_weights, tap * (C / LANES), PIECE);
    Buffer plane = Buffer(moved(x, (image * INPUT_PIXELS * C + channel) * BYTES(IN)));
    Buffer corner = Buffer(moved(plane, int((origin.y * W + origin.x) * C * BYTES(IN))));
    UNROLLED(row, CELL_ROWS) {
        UNROLLED(column, CELL_COLUMNS) {
            uvec3 distance = uvec3(column, row, 0) * DILATION;
            bvec2 is_sure = is_always_inside(distance.xy);
            bool within_width = is_sure.x || origin.x + distance.x < W,
                 within_height = is_sure.y || origin.y + distance.y < H;
            cells[row][column] = uvec4(0);
            if (within_width && within_height)
                cells[row][column] = load_piece(corner, input_pixel(distance) * (C / LANES), PIECE);
        }
    }
}

// Adds a row of inputs to each row of the patch whose window holds it.
void add_row(uint row) {
    UNROLLED(n, ROWS < TAPS_H ? ROWS : TAPS_H) {
        uint i = ROWS < TAPS_H ? n : row / ROW_STRIDE - n, kh = row - i * ROW_STRIDE;
        bool holds = i < ROWS && kh < TAPS_H;
        i = min(i, ROWS - 1);
        UNROLLED(kw, TAPS_W) {
            UNROLLED(j, COLUMNS) {
                UNROLLED(lane, LANES) {
                    if (holds)
                        sums[i][j].at[lane] =
                            multiply_add(unpack(cells[row][j * COLUMN_STRIDE + kw], lane),
                                         unpack(weights[min(kh, TAPS_H - 1)][kw], lane), sums[i][j].at[lane]);
                }
            }
        }
    }
}

void main() {
    uint image = invocation_number(), channel = peel(image, C / LANES) * LANES;
    uvec3 corner = peel_patch(image, PATCH);
    Filters filters = filters_at(channel, int(LANES), true);
    fetch(min(image, N - 1), window_origin(corner), channel);
    subgroupBarrier();  // no load can be put off past it
    if (image >= N) return;

    // The bias is the first term, so that it is not the last to be waited for.
    UNROLLED(i, ROWS) {
        UNROLLED(j, COLUMNS) sums[i][j] = filters.biases;
    }
    UNROLLED(row, CELL_ROWS) add_row(row);
    Spot first = spot_at(image * OUTPUT_PIXELS + output_pixel(corner));
    UNROLLED(n, ROWS * COLUMNS) {
        uint i = n / COLUMNS, j = n % COLUMNS;
        bool within_width = OW % (COLUMNS * DILATION_W) == 0 || corner.x + j * DILATION_W < OW;
        bool within_height = OH % (ROWS * DILATION_H) == 0 || corner.y + i * DILATION_H < OH;
        Spot spot = Spot(first.first, output_pixel(uvec3(j, i, 0) * DILATION), within_width && within_height);
        Lanes own = plus_residual(sums[i][j], residual_of(filters, true, spot));
        UNROLLED(lane, LANES) own.at[lane] = activate(ACTIVATION, filters.parameters[lane], own.at[lane]);
        if (spot.exists) store_lanes(at_filters(y, filters, spot), spot.distance * K, own);
    }
}
