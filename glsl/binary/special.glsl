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

// Of a positive, normal number, as a pair: ln m = 2 atanh s, with s = (m - 1) / (m + 1).
vec2 pair_log2(float x) {
    int exponent = (floatBitsToInt(x) - 0x3f3504f3) >> 23;  // leaves m between sqrt(1/2) and sqrt(2)
    float m = intBitsToFloat(floatBitsToInt(x) - (exponent << 23));
    vec2 denominator = exact_sum(m, 1.0);
    precise float numerator = m - 1, rough = numerator / denominator.x;
    vec2 back = pair_product(vec2(rough, 0), denominator);
    precise float correction = ((numerator - back.x) - back.y) / denominator.x;
    vec2 s = exact_sum(rough, correction), z = pair_product(s, s);

    precise float tail = 0;
    UNROLLED(term, 6) tail = (tail + 1.0 / (15 - 2 * term)) * z.x;
    vec2 series = pair_product(z, pair_sum(vec2(0.333333343, -9.93410748e-09), vec2(tail, 0)));
    vec2 half_log = pair_sum(s, pair_product(s, series));
    return pair_sum(vec2(exponent, 0), pair_product(half_log, vec2(2.88539004, 3.85192598e-08)));  // 2 / ln 2
}

float pair_exp2(vec2 x) {
    float whole = roundEven(x.x);
    vec2 r = pair_product(pair_sum(x, vec2(-whole, 0)), vec2(0.693147182, -1.90465432e-09));  // ln 2
    precise float tail = 0;
    UNROLLED(term, 7) tail = (1 + tail) * r.x * (1.0 / (9 - term));
    vec2 higher = pair_product(pair_product(r, r), exact_sum(0.5, 0.5 * tail));
    return scale_by_power_of_two(pair_sum(pair_sum(vec2(1, 0), r), higher).x, int(whole));
}

// Carried in pairs, so that a result which float32 can hold comes out exactly.
float power(float base, float exponent) {
    base = flush(base);
    exponent = flush(exponent);
    if (exponent == 0 || base == 1) return 1.0;
    if (isnan(base) || isnan(exponent)) return NAN;
    bool whole = floor(exponent) == exponent,
         odd = abs(exponent) < 16777216.0 && whole && (int(exponent) & 1) == 1;
    if (base < 0 && is_finite(base) && !whole) return NAN;

    float size = abs(base), result = (size > 1) == (exponent > 0) ? INFINITY : 0.0;
    if (size == 1) {
        result = 1.0;
    } else if (size != 0 && is_finite(size)) {
        vec2 logarithm = pair_log2(size);
        if (abs(logarithm.x * exponent) < 200) result = pair_exp2(pair_product(logarithm, vec2(exponent, 0)));
    }
    return odd ? with_sign_of(result, base) : result;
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
