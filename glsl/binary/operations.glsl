// The binary operations. Truth is 1 or 0.

CODE(0, ADD);
CODE(1, SUB);
CODE(2, MUL);
CODE(3, DIV);
CODE(4, FLOOR_DIV);
CODE(5, MOD);
CODE(6, POW);
CODE(7, MAXIMUM);
CODE(8, MINIMUM);
CODE(9, SQUARED_DIFFERENCE);
CODE(10, ATAN2);
CODE(11, PRELU);
CODE(12, ELU_GRAD);
CODE(13, EQUAL);
CODE(14, NOT_EQUAL);
CODE(15, GREATER);
CODE(16, GREATER_EQUAL);
CODE(17, LESS);
CODE(18, LESS_EQUAL);
CODE(19, LOGICAL_AND);
CODE(20, LOGICAL_OR);
CODE(21, LOGICAL_XOR);

layout(constant_id = 66) const uint OPERATION = ADD;

#if OUT == UINT8

bool holds(Value a, Value b) {
    switch (OPERATION) {
        case EQUAL: return a == b;
        case NOT_EQUAL: return !(a == b);
        case GREATER: return a > b;
        case GREATER_EQUAL: return a >= b;
        case LESS: return a < b;
        case LESS_EQUAL: return a <= b;
        case LOGICAL_AND: return a != 0 && b != 0;
        case LOGICAL_OR: return a != 0 || b != 0;
        default: return (a != 0) != (b != 0);
    }
}

Value apply(Value a, Value b) { return Value(holds(a, b)); }

#elif IN == COMPLEX64

vec2 apply(vec2 a, vec2 b) {
    precise vec2 product = vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
    return OPERATION == ADD ? a + b : OPERATION == SUB ? a - b : product;
}

#elif IS_FLOAT

#include "binary/special.glsl"

float apply(float a, float b) {
    precise float sum = a + b, difference = a - b, product = a * b;
    precise float square = difference * difference, elu_slope = a * (b + 1);
    switch (OPERATION) {
        case ADD: return sum;
        case SUB: return difference;
        case MUL: return product;
        case DIV:
            return IN == FLOAT16 ? a / b : divide(a, b);  // float16 needs neither its range nor its bits
        case FLOOR_DIV: return floor_quotient(a, b);
        case MOD: return floor_remainder(a, b);
        case POW: return power(a, b);
        case MAXIMUM: return isnan(a) || a > b ? a : b;
        case MINIMUM: return isnan(a) || a < b ? a : b;
        case SQUARED_DIFFERENCE: return square;
        case ATAN2: return arc_tangent(a, b);
        case PRELU: return a >= 0 ? a : product;
        default: return b >= 0 ? a : elu_slope;
    }
}

#else

// On magnitudes, since Vulkan leaves negative operands and the smallest integer's negation undefined.
int truncated_quotient(int a, int b) {
    uint size = (a < 0 ? -uint(a) : uint(a)) / max(b < 0 ? -uint(b) : uint(b), 1);
    return b == 0 ? 0 : int((a < 0) != (b < 0) ? -size : size);
}

int floor_quotient(int a, int b) {
    int quotient = truncated_quotient(a, b);
    return b != 0 && (a < 0) != (b < 0) && quotient * b != a ? quotient - 1 : quotient;
}

int power(int base, int exponent) {
    if (exponent < 0) return base == 1 || base == -1 ? ((exponent & 1) == 1 ? base : 1) : 0;
    int result = 1;
    for (; exponent != 0; exponent >>= 1, base *= base) {
        if ((exponent & 1) == 1) result *= base;
    }
    return result;
}

int apply(int a, int b) {
    switch (OPERATION) {
        case ADD: return a + b;
        case SUB: return a - b;
        case MUL: return a * b;
        case DIV: return truncated_quotient(a, b);
        case FLOOR_DIV: return floor_quotient(a, b);
        case MOD: return b == 0 ? 0 : a - floor_quotient(a, b) * b;
        case POW: return power(a, b);
        case MAXIMUM: return max(a, b);
        case MINIMUM: return min(a, b);
        default: return (a - b) * (a - b);
    }
}

#endif
