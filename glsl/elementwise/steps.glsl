// One step of a program. A step is a word: its operation, its three operands' registers, and two types.

#include "elementwise/types.glsl"
#include "elementwise/integers.glsl"
#include "elementwise/functions.glsl"

// Codes below 32 are the activations'.
CODE(32, CAST);
CODE(33, WHERE);
CODE(34, ADD);
CODE(35, SUB);
CODE(36, MUL);
CODE(37, DIV);
CODE(38, FLOOR_DIV);
CODE(39, MOD);
CODE(40, FMOD);
CODE(41, POW);
CODE(42, MAXIMUM);
CODE(43, MINIMUM);
CODE(44, EQUAL);
CODE(45, NOT_EQUAL);
CODE(46, GREATER);
CODE(47, GREATER_EQUAL);
CODE(48, LESS);
CODE(49, LESS_EQUAL);
CODE(50, LOGICAL_AND);
CODE(51, LOGICAL_OR);
CODE(52, LOGICAL_XOR);
CODE(53, LOGICAL_NOT);
CODE(54, BITWISE_AND);
CODE(55, BITWISE_OR);
CODE(56, BITWISE_XOR);
CODE(57, BITWISE_NOT);
CODE(58, ABS);
CODE(59, NEG);
CODE(60, SIGN);
CODE(61, FLOOR);
CODE(62, CEIL);
CODE(63, ROUND);
CODE(64, RECIPROCAL);
CODE(65, SQRT);
CODE(66, RSQRT);
CODE(67, EXP);
CODE(68, LOG);
CODE(69, SIN);
CODE(70, COS);
CODE(71, TAN);
CODE(72, ASIN);
CODE(73, ACOS);
CODE(74, ATAN);
CODE(75, SINH);
CODE(76, COSH);
CODE(77, ASINH);
CODE(78, ACOSH);
CODE(79, ATANH);
CODE(80, ERF);
CODE(81, ISNAN);
CODE(82, ISINF);
CODE(83, GELU_TANH);
CODE(84, SOFTPLUS);
CODE(85, SOFTSIGN);
CODE(86, MISH);
CODE(87, CELU);
CODE(88, SELU);

// A bit for each code that the program uses. The driver can then drop the others before it unrolls the steps.
layout(constant_id = 66) const uint USED_0 = ~0u;
layout(constant_id = 67) const uint USED_1 = ~0u;
layout(constant_id = 68) const uint USED_2 = ~0u;
#define IS(code) \
    (((code < 32 ? USED_0 : code < 64 ? USED_1 : USED_2) >> code % 32 & 1) == 1 && operation == code)

float float_step(uint operation, float a, float b, float c) {
    precise float y = a;
    float size = abs(a);
    if (USED_0 != 0 && operation < 32) y = activate(operation, vec2(b, c), a);
    if (IS(ADD)) y = a + b;
    if (IS(SUB)) y = a - b;
    if (IS(MUL)) y = a * b;
    if (IS(DIV) || IS(RECIPROCAL) || IS(SOFTSIGN))
        y = divide(IS(RECIPROCAL) ? 1.0 : a, IS(DIV) ? b : IS(SOFTSIGN) ? 1 + size : a);
    if (IS(FLOOR_DIV)) y = floor_quotient(a, b);
    if (IS(MOD) || IS(FMOD)) y = floor_remainder(a, IS(FMOD) ? with_sign_of(b, a) : b);
    if (IS(POW)) y = power(a, b);
    if (IS(MAXIMUM)) y = isnan(a) || a > b ? a : b;
    if (IS(MINIMUM)) y = isnan(a) || a < b ? a : b;
    if (IS(CLIP)) y = isnan(b) || a < b ? b : a, y = isnan(c) || y > c ? c : y;
    if (IS(ABS)) y = size;
    if (IS(NEG)) y = -a;
    if (IS(SIGN)) y = a > 0 ? 1.0 : a < 0 ? -1.0 : a;
    if (IS(FLOOR)) y = floor(a);
    if (IS(CEIL)) y = ceil(a);
    if (IS(ROUND)) y = roundEven(a);
    if (IS(SQRT)) y = square_root(a);
    if (IS(RSQRT)) y = 1 / square_root(a);
    if (IS(EXP)) y = scaled_exp(a, 0);
    if (IS(LOG)) y = logarithm(a);
    if (IS(SIN) || IS(COS) || IS(TAN)) {
        vec2 both = sine_and_cosine(a);
        y = IS(SIN) ? both.x : IS(COS) ? both.y : both.x / both.y;
    }
    if (IS(ASIN) || IS(ACOS) || IS(ATAN)) {
        float leg = IS(ATAN) ? 1.0 : other_leg(a);
        y = arc_tangent(IS(ACOS) ? leg : a, IS(ACOS) ? a : leg);
    }
    if (IS(SINH) || IS(COSH)) {
        vec2 lesser = decay(-2 * size);
        y = scaled_exp(size, -1) * (IS(SINH) ? with_sign_of(lesser.y, a) : 1 + lesser.x);
    }
    if (IS(ASINH) || IS(ACOSH)) {  // far out, both are ln(2 |a|)
        float excess =
            IS(ASINH) ? size + a * a / (1 + sqrt(1 + a * a)) : (a - 1) + square_root((a - 1) * (a + 1));
        y = log_of_one_plus(size > 1e9 ? size : excess) + (size > 1e9 ? LN_2 : 0.0);
        y = IS(ACOSH) && a < 1 ? NAN : with_sign_of(y, a);
    }
    if (IS(ATANH)) y = with_sign_of(size > 1 ? NAN : log_of_one_plus(2 * size / (1 - size)) / 2, a);
    if (IS(ERF)) y = error_function(a);
    if (IS(GELU_TANH)) y = a * sigmoid(1.59576912 * (a + 0.044715 * a * a * a));
    if (IS(SOFTPLUS) || IS(MISH)) y = (a < 0 ? 0.0 : a) + log_of_one_plus(scaled_exp(-size, 0));
    if (IS(MISH)) y = a * hyperbolic_tangent(y);
    if (IS(ELU) || IS(SELU) || IS(CELU)) y = a < 0 ? b * growth(IS(CELU) ? a / b : a) : a;
    if (IS(SELU)) y *= c;
    return y;
}

Register integer_step(uint operation, uint type, Register a, Register b, Register c) {
    bool signs = is_signed(type);
    Register y = a;
    if (IS(ADD)) y = wide_sum(a, b);
    if (IS(SUB)) y = wide_sum(a, negated(b));
    if (IS(MUL)) y = wide_product(a, b);
    if (IS(DIV) || IS(FLOOR_DIV) || IS(MOD) || IS(FMOD)) {
        Register quotient = truncated_quotient(a, b, type);
        Register rest = b == Register(0) ? b : wide_sum(a, negated(wide_product(quotient, b)));
        bool is_negative = is_below_zero(a, type) != is_below_zero(b, type);
        if ((IS(FLOOR_DIV) || IS(MOD)) && is_negative && rest != Register(0))
            quotient = wide_sum(quotient, ~Register(0)), rest = wide_sum(rest, b);
        y = IS(DIV) || IS(FLOOR_DIV) ? quotient : rest;
    }
    if (IS(MAXIMUM) || IS(CLIP)) y = is_less(a, b, signs) ? b : a;
    if (IS(CLIP)) y = is_less(c, y, signs) ? c : y;
    if (IS(MINIMUM)) y = is_less(a, b, signs) ? a : b;
    if (IS(LOGICAL_AND) || IS(BITWISE_AND)) y = a & b;
    if (IS(LOGICAL_OR) || IS(BITWISE_OR)) y = a | b;
    if (IS(LOGICAL_XOR) || IS(BITWISE_XOR)) y = a ^ b;
    if (IS(LOGICAL_NOT)) y = a ^ Register(1, 0);
    if (IS(BITWISE_NOT)) y = ~a;
    if (IS(ABS)) y = magnitude(a, type);
    if (IS(NEG)) y = negated(a);
    if (IS(SIGN)) y = is_below_zero(a, type) ? ~Register(0) : of_bool(a != Register(0));
    if (IS(RELU)) y = is_below_zero(a, type) ? Register(0) : a;
    return wrapped(y, type);
}

Register converted(Register value, uint from, uint to) {
    if (to == BOOL_TYPE) return of_bool(is_float(from) ? !(as_float(value) == 0) : value != Register(0));
    if (!is_float(to)) return wrapped(is_float(from) ? float_to_integer(as_float(value)) : value, to);
    float real = is_float(from) ? as_float(value) : integer_to_float(value, from);
    return of_float(to == HALF_TYPE     ? round_to_float16(real)
                    : to == BFLOAT_TYPE ? round_to_bfloat16(real)
                                        : real);
}

Register apply(uint word, Register a, Register b, Register c) {
    uint operation = word & 127, type = word >> 22 & 15;
    float p = as_float(a), q = as_float(b);
    bool floats = is_float(type), same = floats ? p == q : a == b;
    bool below = floats ? p < q : is_less(a, b, is_signed(type));
    bool above = floats ? p > q : is_less(b, a, is_signed(type));
    Register y =
        floats ? of_float(float_step(operation, p, q, as_float(c))) : integer_step(operation, type, a, b, c);
    if (IS(CAST)) y = converted(a, type, word >> 26);
    if (IS(WHERE)) y = a.x != 0 ? b : c;
    if (IS(EQUAL)) y = of_bool(same);
    if (IS(NOT_EQUAL)) y = of_bool(!same);
    if (IS(GREATER)) y = of_bool(above);
    if (IS(GREATER_EQUAL)) y = of_bool(above || same);
    if (IS(LESS)) y = of_bool(below);
    if (IS(LESS_EQUAL)) y = of_bool(below || same);
    if (IS(ISNAN)) y = of_bool(isnan(p));
    if (IS(ISINF)) y = of_bool(isinf(p));
    return y;
}
