// Activations. NaN passes through all of them.

CODE(0, LINEAR);
CODE(1, RELU);
CODE(2, RELU6);
CODE(3, ELU);
CODE(4, SIGMOID);
CODE(5, TANH);
CODE(6, GELU);
CODE(7, SILU);
CODE(8, HARDSWISH);
CODE(9, LEAKY_RELU);
CODE(10, CLIP);
CODE(11, SCALE);
CODE(12, PRELU);
CODE(13, HARDSIGMOID);

Value clip(Value x, Value low, Value high) { return x < low ? low : x > high ? high : x; }

#if IS_FLOAT

// e^x and e^x - 1 for x <= 0, each to a few ULP. The built-in loses 2|x| ULP, and all of e^x - 1 near zero.
vec2 decay(float x) {
    x = x < -110 ? -110.0 : x;
    precise float whole = roundEven(x * 1.44269504), r = (x - whole * 0.693359375) + whole * 2.1219444e-4;
    precise float tail = 0;
    UNROLLED(term, 6) tail = (1 + tail) * r * (1.0 / (7 - term));
    precise float excess = r + r * tail, scale = scale_by_power_of_two(1.0, isnan(x) ? 0 : int(whole));
    precise vec2 result = vec2(scale + scale * excess, (scale - 1) + scale * excess);
    return result;
}

float sigmoid(float x) {
#if OUT == FLOAT16  // which holds nothing so small that the built-in's error counts
    float small = abs(x) < 32 ? exp(-abs(x)) : isnan(x) ? x : 0.0;
#else
    float small = decay(-abs(x)).x;
#endif
    precise float result = (x < 0 ? small : 1.0) / (1 + small);
    return result;
}

float silu(float x) {
#if OUT == FLOAT16  // half the instructions
    precise float gate = 1 / (1 + exp2((x > 32 ? 32.0 : x) * -1.44269504)),
                  result = x * (x < -32 ? 0.0 : gate);
#else
    precise float result = x * sigmoid(x);
#endif
    return result;
}

float hyperbolic_tangent(float x) {
    float excess = decay(-2 * abs(x)).y;
    precise float size = excess / (excess + 2);
    return with_sign_of(size, x);
}

// The tail of the normal distribution is exp(-x^2 / 2) k P(k), with k = 1 / (1 + |x| / 4). P is a
// least-squares fit for |x| up to 14, good to 4e-8.
float normal_cdf(float x) {
    const float fit[] = {0.0186610613, 0.0270910338, -0.035528332, -0.0868507624, 0.0168434549,
                         0.261639744,  0.474419236,  0.514055192,  0.393559933,   0.223485231};
    precise float k = 1 / (1 + 0.25 * abs(x)), polynomial = 0;
    UNROLLED(term, fit.length()) polynomial = polynomial * (k - 0.6) + fit[term];
    precise float tail = decay(-0.5 * x * x).x * k * polynomial, result = x < 0 ? tail : 1 - tail;
    return result;
}

float gelu(float x) {
#if OUT == FLOAT16
    // A quarter of the instructions, for an error that is absolute below zero. The tail is 2^P(|x|), where P
    // is a fit for |x| up to 6 that leaves it within 2e-8.
    const float fit[] = {1.7046254e-7, -4.222992e-6, 4.13432e-5, -1.7422988e-4, -1.8611318e-4,
                         0.00713607,   -0.052545078, -0.4591941, -1.1511065,    -1};
    precise float size = abs(x) > 6 ? 6.0 : abs(x), exponent = fit[0];
    UNROLLED(term, fit.length() - 1) exponent = fma(exponent, size, fit[term + 1]);
    precise float result = fma(-size, exp2(exponent), x <= 0 ? 0.0 : x);
#else
    precise float result = x * normal_cdf(x);
#endif
    return result;
}

float activate(uint activation, vec2 parameters, float x) {
    precise float y = x;
    switch (activation) {
        case RELU: y = x <= 0 ? 0.0 : x; break;  // with <=, it is a maximum that keeps NaN
        case RELU6:
            y = x <= 0 ? 0.0 : x;
            y = y >= 6 ? 6.0 : y;
            break;
        case ELU: y = x < 0 ? decay(x).y : x; break;
        case SIGMOID: y = sigmoid(x); break;
        case TANH: y = hyperbolic_tangent(x); break;
        case GELU: y = gelu(x); break;
        case SILU: y = silu(x); break;
        case HARDSWISH: y = x >= 3 ? x : x * (clip(x + 3, 0, 6) * (1.0 / 6)); break;
        case LEAKY_RELU:
        case PRELU: y = x < 0 ? x * parameters.x : x; break;
        case CLIP: y = clip(x, parameters.x, parameters.y); break;
        case SCALE: y = x * parameters.x; break;
        case HARDSIGMOID: y = clip(x * parameters.x + parameters.y, 0, 1); break;
    }
    return y;
}

#else

int activate(uint activation, vec2 parameters, int x) {
    return activation == RELU ? max(x, 0) : activation == RELU6 ? clip(x, 0, 6) : x;
}

#endif
