// Functions of one float32, each to a few ULP over its whole domain. GLSL's own lose all accuracy near their
// zeros or for large arguments, and are undefined outside their domains.

#include "binary/special.glsl"
#include "conv/activation.glsl"

const float LN_2 = 0.693147182;

// e^x times 2^shift.
float scaled_exp(float x, int shift) {
    x = clip(x, -110, 95);
    precise float whole = roundEven(x * 1.44269504), r = (x - whole * 0.693359375) + whole * 2.1219444e-4;
    return isnan(x) ? x : scale_by_power_of_two(small_exp2(r * 1.44269504), int(whole) + shift);
}

float logarithm(float x) {
    x = flush(x);
    vec2 parts = split_log2(x);
    precise float result = parts.x * LN_2 + parts.y * LN_2;
    return x == 0 ? -INFINITY : x == INFINITY ? x : x > 0 ? result : NAN;
}

// ln(1 + x). The quotient makes up for what the sum rounds away.
float log_of_one_plus(float x) {
    precise float sum = 1 + x, result = logarithm(sum) * (sum > 1e30 ? 1.0 : x / (sum - 1));
    return sum == 1 ? x : result;
}

float square_root(float x) { return x == INFINITY || flush(x) == 0 ? flush(x) : x > 0 ? sqrt(x) : NAN; }

// |x| as whole quarter turns and a rest within an eighth of a turn. Of the digits of 2 / pi, only 96 matter
// to one x: earlier ones add whole turns.
float angle_past_quarter_turns(float x, out uint quarters) {
    const uint DIGITS[] = {0u,          0xa2f9836eu, 0x4e441529u, 0xfc2757d1u,
                           0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu};
    if (abs(x) < 96) {  // the parts of pi / 2 are so short that their products are exact
        precise float whole = roundEven(abs(x) * 0.636619772);
        precise float rest =
            ((abs(x) - whole * 1.57079315) - whole * 3.17493686e-06) - whole * 2.56334407e-12;
        quarters = uint(whole);
        return rest;
    }
    quarters = 0;
    if (!is_finite(x)) return NAN;
    uint bits = floatBitsToUint(abs(x)), mantissa = bits & 0x7fffffu | 0x800000u, first = (bits >> 23) - 120;
    uvec3 window, high, low;
    UNROLLED(word, 3) {
        uint at = first / 32 + word;
        window[word] = DIGITS[at] << first % 32 | DIGITS[at + 1] >> 1 >> 31 - first % 32;
    }
    umulExtended(uvec3(mantissa), window, high, low);
    Register turns = wide_sum(Register(low.y, low.x + high.y), Register(high.z, 0));  // in 2^-62 quarters
    quarters = turns.y + (1u << 29) >> 30;
    turns.y -= quarters << 30;
    return integer_to_float(turns, SIGNED * 4 + 3) * 3.40612158e-19;  // pi / 2^63
}

vec2 sine_and_cosine(float x) {
    uint quarters;
    float r = angle_past_quarter_turns(x, quarters), z = r * r;
    precise float sine = r + r * z * (-1.0 / 6 + z * (1.0 / 120 + z * (-1.0 / 5040 + z * (1.0 / 362880))));
    precise float cosine =
        1 + z * (-0.5 + z * (1.0 / 24 + z * (-1.0 / 720 + z * (1.0 / 40320 + z * (-1.0 / 3628800)))));
    vec2 both = (quarters & 1) == 1 ? vec2(cosine, -sine) : vec2(sine, cosine);
    if ((quarters & 2) == 2) both = -both;
    return vec2(is_negative(x) ? -both.x : both.x, both.y);
}

// sqrt(1 - x^2), which does not cancel near 1.
float other_leg(float x) {
    precise float square = (1 - x) * (1 + x);
    return square_root(square);
}

float error_function(float x) {
    const float SERIES[] = {1.0 / 685440, -1.0 / 75600, 1.0 / 9360, -1.0 / 1320, 1.0 / 216,
                            -1.0 / 42,    1.0 / 10,     -1.0 / 3,   1.0};
    float sum = 0;
    UNROLLED(term, SERIES.length()) sum = sum * (x * x) + SERIES[term];
    float far = with_sign_of(1 - 2 * normal_cdf(-1.41421356 * abs(x)), x);
    return abs(x) < 0.75 ? x * (1.12837917 * sum) : far;
}

// e^x - 1
float growth(float x) {
    float lost = decay(-abs(x)).y;
    return x < 0 ? lost : -lost * scaled_exp(x, 0);
}
