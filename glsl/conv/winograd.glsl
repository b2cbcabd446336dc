// Winograd's F(4x4, 3x3): 16 outputs from 36 products instead of 144. A row of three weights and a row of six
// inputs are taken as polynomials, multiplied at six points, and the four outputs are read off the results.
// The points are 0, +-NEAR, +-FAR and infinity, which lose fewer bits than the usual +-1 and +-2.

#include "conv/conv.glsl"
#include "common/patches.glsl"

const float NEAR = 0.625, FAR = 1.5, NEAR2 = NEAR * NEAR, FAR2 = FAR * FAR;
const uint POINTS = 36;

#define Six float[6]

Six transform_inputs(Six d) {
    precise float near_even = d[4] - FAR2 * d[2], near_odd = NEAR * (d[3] - FAR2 * d[1]);
    precise float far_even = d[4] - NEAR2 * d[2], far_odd = FAR * (d[3] - NEAR2 * d[1]);
    precise Six values =
        Six(NEAR2 * FAR2 * d[0] - (NEAR2 + FAR2) * d[2] + d[4], near_even + near_odd, near_even - near_odd,
            far_even + far_odd, far_even - far_odd, NEAR2 * FAR2 * d[1] - (NEAR2 + FAR2) * d[3] + d[5]);
    return values;
}

Six transform_weights(vec3 g) {
    const float near_scale = 1 / (2 * NEAR2 * (NEAR2 - FAR2)), far_scale = 1 / (2 * FAR2 * (FAR2 - NEAR2));
    precise float near_even = g[0] + NEAR2 * g[2], far_even = g[0] + FAR2 * g[2];
    precise Six values = Six(g[0] * (1 / (NEAR2 * FAR2)), (near_even + NEAR * g[1]) * near_scale,
                             (near_even - NEAR * g[1]) * near_scale, (far_even + FAR * g[1]) * far_scale,
                             (far_even - FAR * g[1]) * far_scale, g[2]);
    return values;
}

vec4 transform_products(Six m) {
    precise float near_even = m[1] + m[2], near_odd = m[1] - m[2], far_even = m[3] + m[4],
                  far_odd = m[3] - m[4];
    precise vec4 outputs =
        vec4(m[0] + near_even + far_even, NEAR * near_odd + FAR * far_odd,
             NEAR2 * near_even + FAR2 * far_even, NEAR * NEAR2 * near_odd + FAR * FAR2 * far_odd + m[5]);
    return outputs;
}

// Takes a patch of 4x4 outputs off an offset, and gives the position of its first.
uvec3 peel_corner(inout uint offset) { return peel_patch(offset, uvec3(4, 4, 1)); }
