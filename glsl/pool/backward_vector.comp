#version 460
// LANES channels of a patch of cells to an invocation, which reads each window that meets the patch once.
//
// Patches are laid from the start of the padding. If their sides are whole strides, they all meet their
// windows alike, and a specialized pipeline knows which cell each tap is.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "pool/backward.glsl"

layout(constant_id = 66) const uint ROWS = 1;
layout(constant_id = 67) const uint COLUMNS = 1;

const uvec3 PATCH = uvec3(COLUMNS, ROWS, 1);

bvec3 ALIGNED = equal(PATCH % STRIDE, uvec3(0));
uvec3 PATCHES_IN_PADDING = PAD / PATCH, PATCHES = (PAD + INPUT_SIZE - 1) / PATCH + 1 - PATCHES_IN_PADDING;
// How many windows start before and after the one that is nearest behind a patch's corner.
uvec3 BEHIND = (EXTENT - 1) / STRIDE, AHEAD = (PATCH - 1 + mix(STRIDE - 1, uvec3(0), ALIGNED)) / STRIDE;

struct Patch {
    uint plane;        // an image, or one channel of it if the channels come first
    uint first_lane;   // in a pixel of that plane
    uvec3 corner;      // in the input
    uint first_index;  // of the corner in the first lane; or by tap, of the first tap
};

Lanes cells[ROWS][COLUMNS];

// `distance` is the corner's from the window's first tap.
void gather(Patch own, uvec3 window, uvec3 distance) {
    bool exists = all(lessThan(window, OUTPUT_SIZE));
    uint source = (own.plane * OUTPUT_PIXELS + output_pixel(min(window, OUTPUT_SIZE - 1))) * INTERLEAVED +
                  own.first_lane;
    precise Lanes values = load_lanes(y, source);
    uint places[LANES];
    if (AVERAGES == 1) {
        float share = share_of(window);
        UNROLLED(lane, LANES) values.at[lane] *= share;
    } else {
        const uint run = LANES > 4 ? 4 : LANES;
        UNROLLED(piece, LANES / run) {
            uvec4 bits = load_piece(indices, source / run + piece, run * 4);
            UNROLLED(i, run)
                places[piece * run + i] = bits[i] - own.first_index - (piece * run + i) * CHANNEL_STEP;
        }
    }
    UNROLLED(i, ROWS) {
        UNROLLED(j, COLUMNS) {
            uvec3 offset = uvec3(j, i, 0);
            uint place =
                (INDEX_BY_TAP == 1 ? tap_number(distance + offset) : input_pixel(offset)) * PLACE_STEP;
            UNROLLED(lane, LANES) {
                bool taken = exists && is_tap(distance + offset) && (AVERAGES == 1 || places[lane] == place);
                cells[i][j].at[lane] =
                    taken ? joined(cells[i][j].at[lane], values.at[lane]) : cells[i][j].at[lane];
            }
        }
    }
}

void main() {
    Patch own;
    own.plane = invocation_number();
    own.first_lane = peel(own.plane, INTERLEAVED / LANES) * LANES;
    uvec3 padded_corner = (peel(own.plane, PATCHES) + PATCHES_IN_PADDING) * PATCH;
    if (own.plane >= IMAGES) return;
    own.corner = padded_corner - PAD;
    uint image = own.plane, channel = CHANNELS_FIRST == 1 ? peel(image, C) : own.first_lane;
    own.first_index = index_of(image, channel, INDEX_BY_TAP == 1 ? 0 : input_pixel(own.corner));

    UNROLLED(i, ROWS) {
        UNROLLED(j, COLUMNS) cells[i][j] = splat(0.0);
    }
    uvec3 first_window = padded_corner / STRIDE - BEHIND, windows = BEHIND + 1 + AHEAD;
    uvec3 first_distance = mix(padded_corner % STRIDE, uvec3(0), ALIGNED) + BEHIND * STRIDE;
    for (uint d = 0; d < windows.z; ++d) {
        UNROLLED(h, windows.y) {
            UNROLLED(w, windows.x)
                gather(own, first_window + uvec3(w, h, d), first_distance - uvec3(w, h, d) * STRIDE);
        }
    }

    UNROLLED(i, ROWS) {
        UNROLLED(j, COLUMNS) {
            uvec3 position = own.corner + uvec3(j, i, 0);
            uint target = (own.plane * INPUT_PIXELS + input_pixel(position)) * INTERLEAVED + own.first_lane;
            if (inside(position)) store_lanes(x, target, cells[i][j]);
        }
    }
}
