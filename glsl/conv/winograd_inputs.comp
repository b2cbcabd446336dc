#version 460
// Transforms each 6x6 patch of x, and writes y as [image][patch][point][channel].
// Each depth of a volume comes as an image of its own.

#include "common/prelude.glsl"
#include "conv/winograd.glsl"

void main() {
    uint image = invocation_number(), channel = peel(image, C), patch_number = image;
    uvec3 origin = window_origin(peel_corner(image));
    if (image >= N) return;

    Six rows[6];
    UNROLLED(i, 6) {
        Six cells;
        UNROLLED(j, 6) {
            uvec3 position = origin + uvec3(j, i, 0) * DILATION;
            cells[j] = inside(position)
                           ? load(x, (image * INPUT_PIXELS + input_pixel(position)) * C + channel)
                           : 0.0;
        }
        rows[i] = transform_inputs(cells);
    }
    UNROLLED(j, 6) {
        Six column =
            transform_inputs(Six(rows[0][j], rows[1][j], rows[2][j], rows[3][j], rows[4][j], rows[5][j]));
        UNROLLED(i, 6) store(y, (patch_number * POINTS + i * 6 + j) * C + channel, column[i]);
    }
}
