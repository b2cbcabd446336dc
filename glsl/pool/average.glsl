// What an average is divided by.

#include "common/floats.glsl"

SIZE(28, COUNT_PADDING);
SIZE(29, PAD_END_W);
SIZE(30, PAD_END_H);
SIZE(31, PAD_END_D);

// Taps that hang over the padding's end never count.
float divisor(uvec3 origin) {
    uvec3 taps = COUNT_PADDING == 1 ? taps_before(origin, INPUT_SIZE + uvec3(PAD_END_W, PAD_END_H, PAD_END_D))
                                    : taps_before(origin, INPUT_SIZE) - taps_before(origin, uvec3(0));
    return float(taps.x * taps.y * taps.z);
}
