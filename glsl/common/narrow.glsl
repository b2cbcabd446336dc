// Between float32 and the 16-bit floats, rounding to nearest even. No device feature is needed.

#include "common/floats.glsl"

// Vulkan lets packHalf2x16 round either way, and AMD's and lavapipe's truncate.
layout(constant_id = 999) const bool PACKS_TO_NEAREST = false;

// Adding and taking away a large power of two rounds. Compilers drop a cast there and back.
float round_to_float16(float value) {
    int exponent = clamp(floatBitsToInt(abs(value)) >> 23, 127 - 14, 127 + 16);
    precise float large = intBitsToFloat(exponent + 13 << 23), size = (abs(value) + large) - large;
    return with_sign_of(size > 65504 ? INFINITY : size, value);
}

float round_to_bfloat16(float value) {
    uint bits = floatBitsToUint(value), is_odd = bits >> 16 & 1;
    return isnan(value) ? NAN : uintBitsToFloat(bits + 0x7fffu + is_odd & 0xffff0000u);
}

uint pack_float16_pair(vec2 pair) {
    return packHalf2x16(PACKS_TO_NEAREST ? pair : vec2(round_to_float16(pair.x), round_to_float16(pair.y)));
}

uint pack_bfloat16_pair(vec2 pair) {
    return floatBitsToUint(round_to_bfloat16(pair.x)) >> 16 | floatBitsToUint(round_to_bfloat16(pair.y));
}

vec2 unpack_bfloat16_pair(uint bits) { return uintBitsToFloat(uvec2(bits << 16, bits & 0xffff0000u)); }
