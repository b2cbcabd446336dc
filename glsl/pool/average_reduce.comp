#version 460
// Average pooling over large windows.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "pool/pool.glsl"
#include "pool/average.glsl"

#define Result float
const float NOTHING = 0.0;

float merged(float one, float other) {
    precise float sum = one + other;
    return sum;
}

float followed_by(float sum, float value, uint tap) { return merged(sum, value); }

uvec2 as_words(float sum) { return uvec2(floatBitsToUint(sum), 0); }

float from_words(uvec2 words) { return uintBitsToFloat(words.x); }

void finish(float sum, uint offset, uint plane, uint channel, uvec3 origin) {
    store(y, offset, divide(sum, divisor(origin)));
}

#include "pool/reduce.glsl"
