// Integers of 64 bits as two words, so that no device feature is needed. Arithmetic wraps.

bool is_below_zero(Register value, uint type) { return is_signed(type) && int(value.y) < 0; }

Register wide_sum(Register a, Register b) {
    uint carry, low = uaddCarry(a.x, b.x, carry);
    return Register(low, a.y + b.y + carry);
}

Register negated(Register value) { return wide_sum(~value, Register(1, 0)); }

Register magnitude(Register value, uint type) { return is_below_zero(value, type) ? negated(value) : value; }

Register wide_product(Register a, Register b) {
    uint high, low;
    umulExtended(a.x, b.x, high, low);
    return Register(low, high + a.x * b.y + a.y * b.x);
}

bool is_less(Register a, Register b, bool signs) {
    return a.y == b.y ? a.x < b.x : signs ? int(a.y) < int(b.y) : a.y < b.y;
}

Register doubled(Register value, uint low_bit) {
    return Register(value.x << 1 | low_bit, value.y << 1 | value.x >> 31);
}

// Toward zero, and 0 for a divisor of 0.
Register truncated_quotient(Register a, Register b, uint type) {
    Register quotient = magnitude(a, type), divisor = magnitude(b, type), rest = Register(0);
    if (bytes_of(type) < 8 || (quotient.y | divisor.y) == 0) {
        quotient.x /= max(divisor.x, 1);
    } else {
        ROLLED for (uint bit = 0; bit < 64; ++bit) {
            bool overflows = int(rest.y) < 0;
            rest = doubled(rest, quotient.y >> 31);
            bool fits = overflows || !is_less(rest, divisor, false);
            if (fits) rest = wide_sum(rest, negated(divisor));
            quotient = doubled(quotient, uint(fits));
        }
    }
    if (b == Register(0)) return Register(0);
    return is_below_zero(a, type) != is_below_zero(b, type) ? negated(quotient) : quotient;
}

// From two exact halves, since SwiftShader rounds a word past 2^31 twice.
float word_to_float(uint word) {
    precise float sum = float(word & 0xffff0000u) + float(word & 0xffffu);
    return sum;
}

float integer_to_float(Register value, uint type) {
    if (bytes_of(type) < 8) return is_signed(type) ? float(int(value.x)) : word_to_float(value.x);
    Register size = magnitude(value, type);
    int spare = findMSB(size.y) + 1;  // the bits past 32, which count only as a sticky one
    uint top = spare == 0 ? size.x
                          : size.y << 32 - spare | size.x >> 1 >> spare - 1 | uint(size.x << 32 - spare != 0);
    float result = scale_by_power_of_two(word_to_float(top), spare);
    return is_below_zero(value, type) ? -result : result;
}

// Toward zero. What 64 bits cannot hold, NaN included, gives 0.
Register float_to_integer(float value) {
    const float WORD = 4294967296.0;
    precise float size = abs(value) < WORD * WORD ? abs(value) : 0.0, high = floor(size * (1 / WORD));
    precise float low = size - high * WORD;
    Register result = Register(uint(low), uint(high));
    return value < 0 ? negated(result) : result;
}
