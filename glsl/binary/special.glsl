// Remainder, power and arc tangent with NumPy's special values. GLSL's own are loose or undefined there.

#include "common/floats.glsl"

float flush(float x) { return (floatBitsToUint(x) & 0x7f800000u) == 0 ? with_sign_of(0.0, x) : x; }

// What is left of a division by a tiny b may be a denormal. Times 2 to this power, it is not flushed.
int lift_for(float b) { return abs(b) < 1e-28 ? 32 : 0; }

// C's fmod, times 2^lift: exact, with the sign of a.
float truncated_remainder(float a, float b, int lift) {
    if (!is_finite(a) || isnan(b) || b == 0) return NAN;
    if (abs(a) < abs(b)) return scale_by_power_of_two(a, lift);
    uvec2 bits = floatBitsToUint(abs(vec2(a, b))), mantissas = bits & 0x7fffffu | 0x800000u;
    ivec2 exponents = ivec2(bits >> 23);
    uint rest = mantissas.x % mantissas.y;
    for (int shift = exponents.x - exponents.y; shift > 0; shift -= 8)
        rest = (rest << min(shift, 8)) % mantissas.y;
    return with_sign_of(scale_by_power_of_two(float(rest), exponents.y - 150 + lift), a);
}

float floor_remainder(float a, float b) {
    b = flush(b);
    int lift = lift_for(b);
    float rest = truncated_remainder(flush(a), b, lift);
    precise float wrapped = rest + scale_by_power_of_two(b, lift);
    if (rest == 0) return with_sign_of(0.0, b);
    return scale_by_power_of_two((rest < 0) != (b < 0) ? wrapped : rest, -lift);
}

float floor_quotient(float a, float b) {
    a = flush(a);
    b = flush(b);
    if (b == 0) return divide(a, b);
    int lift = lift_for(b);  // if that makes a overflow, so does the quotient
    float rest = truncated_remainder(a, b, lift);
    precise float multiple = scale_by_power_of_two(a, lift) - rest;
    b = scale_by_power_of_two(b, lift);
    precise float quotient = divide(multiple, b) - float(rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0) return with_sign_of(0.0, is_negative(a) != is_negative(b) ? -1.0 : 1.0);
    precise float whole = floor(quotient), fraction = quotient - whole;
    return fraction > 0.5 ? whole + 1 : whole;
}

// The first 12 bits, so that the product of two is exact whether or not fma() is fused.
float high_half(float x) { return uintBitsToFloat(floatBitsToUint(x) & 0xfffff000u); }

// Of a positive, normal number, to some 30 bits: a high half and the rest.
// ln m = 2 atanh((m - 1) / (m + 1)) = 2 (atanh s + atanh rest), where s is that quotient's high half.
vec2 split_log2(float x) {
    const float SCALE_HIGH = 2.884765625, SCALE_LOW = 6.2445678e-4;  // 2 / ln 2
    int exponent = (floatBitsToInt(x) - 0x3f3504f3) >> 23;           // leaves m between sqrt(1/2) and sqrt(2)
    float m = intBitsToFloat(floatBitsToInt(x) - (exponent << 23));
    precise float less = m - 1, more = m + 1, s = high_half(less / more), less_high = high_half(less);
    precise float rest =
        fma(-s, less - less_high, fma(-s, less_high, fma(-2.0, s, less))) / fma(-s, less, more);
    precise float z = s * s,
                  tail = s * z * fma(fma(fma(0.336635828, z, 0.411899388), z, 0.577079773), z, 0.961796701);
    precise float high = high_half(fma(s, SCALE_HIGH, float(exponent)) + tail);
    precise float low = (fma(s, SCALE_HIGH, float(exponent) - high) + tail) +
                        fma(rest, SCALE_HIGH + SCALE_LOW, s * SCALE_LOW);
    return vec2(high, low);
}

// For |x| up to one half.
float small_exp2(float x) {
    const float fit[] = {0.00133910973, 0.00961805601, 0.0555035658, 0.240226507, 0.693147182, 1.0};
    precise float result = 0.000154616791;
    UNROLLED(term, fit.length()) result = fma(result, x, fit[term]);
    return result;
}

// Whether squaring rounds at most three times. That holds wherever float32 has the exact result, unless the
// base is a power of two, whose logarithm is exact.
bool suits_squaring(float base, float exponent) {
    int fraction_bits = 23 - findLSB(floatBitsToInt(base) | 0x800000);
    return exponent >= 1 && exponent < 16 && (exponent <= 4 || fraction_bits * exponent < 24);
}

float power_by_squaring(float base, int exponent) {
    precise float result = 1;
    UNROLLED(bit, 4) result *= (exponent >> bit & 1) == 1 ? base : 1.0, base *= base;
    return result;
}

// `size` is right for a base and a result that are finite and not zero.
float special_power(float base, float exponent, float size, bool in_range) {
    if (exponent == 0 || base == 1) return 1.0;
    if (isnan(base) || isnan(exponent)) return NAN;
    bool whole = floor(exponent) == exponent,
         odd = abs(exponent) < 16777216.0 && whole && (int(exponent) & 1) == 1;
    if (base < 0 && is_finite(base) && !whole) return NAN;
    if (base == 0 || !is_finite(base) || !in_range) size = (abs(base) > 1) == (exponent > 0) ? INFINITY : 0.0;
    if (base == -1) size = 1.0;
    return odd && is_negative(base) ? -size : size;  // Mesa 22.3 miscompiles with_sign_of() here
}

float power(float base, float exponent) {
    const float ROUNDER = 12582912.0;  // a sum with it holds a whole number in its last bits
    if (floor(exponent) == exponent && suits_squaring(base, exponent))
        return power_by_squaring(base, int(exponent));

    vec2 logarithm = split_log2(abs(base));
    precise float exponent_high = high_half(exponent), high = logarithm.x * exponent_high;
    precise float low = fma(logarithm.x, exponent - exponent_high, logarithm.y * exponent);
    precise float rounded = (high + low) + ROUNDER, fraction = small_exp2((high - (rounded - ROUNDER)) + low);
    bool ordinary = floatBitsToUint(base) - 0x800000u < 0x7f000000u && abs(high) < 124;  // all are normal
    if (ordinary) return intBitsToFloat(floatBitsToInt(fraction) + (floatBitsToInt(rounded) << 23));

    float size = scale_by_power_of_two(fraction, floatBitsToInt(rounded) - floatBitsToInt(ROUNDER));
    return special_power(flush(base), flush(exponent), size, abs(high) < 200);
}

float arc_tangent(float y, float x) {
    if (isnan(x) || isnan(y)) return NAN;
    float across = abs(flush(x)), up = abs(flush(y));
    bool steep = up > across;
    float small = steep ? across : up, large = steep ? up : across;
    float slope = large == 0 ? 0.0 : small == large ? 1.0 : large == INFINITY ? 0.0 : divide(small, large);

    // The angle is so many eighths of a turn, and a series in a slope of at most one half.
    float eighths = float(slope > 0.5);
    precise float t = slope > 0.5 ? divide(slope - 1, slope + 1) : slope, tail = 0;
    UNROLLED(term, 12) tail = (tail + 1.0 / (25 - 2 * term)) * -(t * t);
    precise float rest = t + t * tail;
    if (steep) eighths = 2 - eighths, rest = -rest;
    if (is_negative(x)) eighths = 4 - eighths, rest = -rest;
    vec2 turn = pair_product(vec2(eighths, 0), vec2(0.785398185, -2.1855695e-08));  // pi / 4
    return with_sign_of(pair_sum(turn, vec2(rest, 0)).x, y);
}
