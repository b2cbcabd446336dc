// Unpooling and the gradients. With the forward pool's names, they read y and `indices`, and write x.
// Each cell of x gathers from the windows that hold it, in their order, and is written once.

#include "pool/pool.glsl"
#include "pool/average.glsl"
#include "pool/indices.glsl"

SIZE(21, AVERAGES);      // every tap gets a share, where otherwise the indexed one gets all
SIZE(22, KEEPS_LATEST);  // where otherwise the values add

uvec3 EXTENT = (WINDOW - 1) * DILATION + 1;

// `distance` is a cell's from the first tap of a window.
bool is_tap(uvec3 distance) { return all(lessThan(distance, EXTENT)) && distance % DILATION == uvec3(0); }

uint tap_number(uvec3 distance) {
    uvec3 tap = distance / DILATION;
    return (tap.z * KH + tap.y) * KW + tap.x;
}

float share_of(uvec3 window) { return divide(1.0, divisor(window_origin(window))); }

float joined(float earlier, float value) {
    precise float sum = earlier + value;
    return KEEPS_LATEST == 1 ? value : sum;
}
