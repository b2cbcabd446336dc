// Float32 arithmetic beyond what Vulkan promises of the built-ins.

#ifndef FLOATS_GLSL
#define FLOATS_GLSL

#define INFINITY uintBitsToFloat(0x7f800000u)
#define NAN uintBitsToFloat(0x7fc00000u)

bool is_negative(float x) { return floatBitsToInt(x) < 0; }  // true of -0

bool is_finite(float x) { return abs(x) < INFINITY; }

float with_sign_of(float magnitude, float source) {
    return uintBitsToFloat(floatBitsToUint(magnitude) & 0x7fffffffu | floatBitsToUint(source) & 0x80000000u);
}

// x * 2^exponent, for exponents from -252 to 254.
float scale_by_power_of_two(float x, int exponent) {
    int first = exponent >> 1;
    precise float scaled =
        x * intBitsToFloat(first + 127 << 23) * intBitsToFloat(exponent - first + 127 << 23);
    return scaled;
}

// A pair is a number of some 46 bits: the rounded value, and what the rounding lost.

vec2 exact_sum(float a, float b) {
    precise float sum = a + b, b_part = sum - a, lost = (a - (sum - b_part)) + (b - b_part);
    return vec2(sum, lost);
}

// By halves of 12 bits, since fma() need not be fused.
vec2 exact_product(float a, float b) {
    vec2 high = uintBitsToFloat(floatBitsToUint(vec2(a, b)) & 0xfffff000u);
    precise vec2 low = vec2(a, b) - high;
    precise float product = a * b;
    precise float lost = ((high.x * high.y - product) + high.x * low.y + low.x * high.y) + low.x * low.y;
    return vec2(product, lost);
}

vec2 pair_sum(vec2 a, vec2 b) {
    vec2 sum = exact_sum(a.x, b.x);
    precise float lost = sum.y + (a.y + b.y);
    return exact_sum(sum.x, lost);
}

vec2 pair_product(vec2 a, vec2 b) {
    vec2 product = exact_product(a.x, b.x);
    precise float lost = product.y + (a.x * b.y + a.y * b.x);
    return exact_sum(product.x, lost);
}

// a / b. The built-in may be 2.5 ULP off, and promises nothing for a divisor above 2^126.
float divide(float a, float b) {
    float scale = abs(b) > 1e37 ? 0.0625 : 1.0;
    precise float numerator = a * scale, denominator = b * scale, quotient = numerator / denominator;
    vec2 back = exact_product(quotient, denominator);
    precise float corrected = quotient + ((numerator - back.x) - back.y) / denominator;
    bool correctable =
        abs(numerator) > 1e-28 && abs(denominator) > 1e-28 && abs(quotient) > 1e-28 && is_finite(corrected);
    return correctable ? corrected : quotient;
}

#endif
