#version 460
// Turns the products in x, [image][depth][patch][point][filter], into 4x4 patches of y.

#include "common/prelude.glsl"
#include "conv/winograd.glsl"
#include "conv/epilogue.glsl"

void main() {
    uint image = invocation_number(), filter_number = peel(image, K), patch_number = image;
    uvec3 corner = peel_corner(image);
    if (image >= N) return;

    vec4 rows[6];
    UNROLLED(i, 6) {
        Six products;
        UNROLLED(j, 6) products[j] = load(x, (patch_number * POINTS + i * 6 + j) * K + filter_number);
        rows[i] = transform_products(products);
    }
    Filters filters = filters_at(filter_number, 1, true);
    UNROLLED(j, 4) {
        vec4 column =
            transform_products(Six(rows[0][j], rows[1][j], rows[2][j], rows[3][j], rows[4][j], rows[5][j]));
        UNROLLED(i, 4) {
            uvec3 position = corner + uvec3(j, i, 0) * DILATION;
            if (all(lessThan(position, OUTPUT_SIZE))) {
                emit(filters, true, image * OUTPUT_PIXELS + output_pixel(position), splat(column[i]));
            }
        }
    }
}
