#version 460
#include "common.glsl"

layout(constant_id = 0) const int SCALE = -7;
const int DERIVED = SCALE / 2 + (SCALE < 0 ? 100 : 0);

void main() {
    int s = int(a), small = int(b % 31) + 1;
    EXACT(a * b - a / small + a % small);
    EXACT(s / small + (s >> small) + (a >> small) + (a << small) + DERIVED);
    EXACT(-s ^ ~a | b & a);
    EXACT(uint(s < int(b)) + 2 * uint(a <= b) + 4 * uint(x >= y) + 8 * uint(x != y));
    EXACT(min(s, int(b)) + max(a, b) + clamp(s, -1000, 1 << 30) + abs(s) + sign(s));
    EXACT(bitfieldExtract(s, small / 2, small / 2) + bitfieldExtract(a, 3, small / 2));
    EXACT(bitfieldInsert(a, b, small / 2, small / 2) + bitfieldReverse(b));
    EXACT(bitCount(a) + 64 * findLSB(a << small) + 4096 * findMSB(s >> small) + 65536 * findMSB(a >> small));
    uint high, low, carry;
    umulExtended(a, b, high, low);
    EXACT(high + 3 * low + uaddCarry(a, b, carry) + 5 * carry + usubBorrow(a, b, carry) + 7 * carry);
    int signed_high, signed_low;
    imulExtended(s, int(b), signed_high, signed_low);
    EXACT(signed_high);
    EXACT(int(int8_t(a) * int8_t(b)) + uint(uint16_t(a) + uint16_t(b)) + int(int16_t(a) >> int16_t(3)));
    EXACT(uint64_t(a) * b >> 20 ^ uint64_t(int64_t(s) / small >> 33));
    EXACT(unpack32(pack64(uvec2(a, b)) + 0xffffffffUL).y + uint(unpack8(a).z));
    EXACT(int(x * 1000) + uint(abs(y) * 1e9) + floatBitsToUint(float(a >> 8)));
    EXACT(packUnorm4x8(vec4(x, y, 2, 0.25)) + packSnorm2x16(vec2(x, y)) + packSnorm4x8(vec4(x, y, -2, 1)));
    EXACT(packHalf2x16(unpackHalf2x16(a & 0xbbffbbffu | 0x04000400u)));
    int exponent;
    CLOSE(ldexp(frexp(x * 100, exponent), small % 5) + exponent);
    float whole;
    CLOSE(modf(x * 10, whole) + 3 * whole + mod(x * 10, 3) + fract(y * 10));
    CLOSE(floor(x * 9) + 2 * ceil(y * 9) + 4 * trunc(x * 9) + 8 * roundEven(y * 9) + sign(x));
    CLOSE(dot(unpackSnorm4x8(a), vec4(1, 2, 3, 4)) + dot(unpackUnorm2x16(b), vec2(1, 2)));
    CLOSE(sin(x) + cos(y) + tan(x) + asin(x) + acos(y) + atan(x) + atan(y, x) + radians(x) + degrees(y) / 50);
    CLOSE(sinh(x) + cosh(y) + tanh(x) + asinh(x) + acosh(y + 3) + atanh(x / 2));
    CLOSE(exp(x) + exp2(y) + log(x + 2) + log2(y + 2) + pow(x + 2, y) + sqrt(x + 2) + inversesqrt(y + 2));
    CLOSE(mix(x, y, 0.3) + step(x, y) + smoothstep(-0.5, 0.5, x) + fma(x, y, x) + clamp(x, -0.2, 0.3));
    CLOSE(float16_t(x) * float16_t(y) + double(x) / (double(y) + 2));
    vec3 u = vec3(x, y, 1), v = normalize(vec3(y, 2, x));
    CLOSE(length(cross(u, v) + u) + distance(u, v) + reflect(u, v).y + refract(v, normalize(u), 0.9).x);
    CLOSE(faceforward(u, v, u.zxy).x + u[a % 3] + (u + v)[b % 3]);
    mat3 m = outerProduct(u, v) + mat3(3);
    CLOSE((m * u).x + (v * m).y + (m * transpose(m))[1][2] + determinant(m) + inverse(m)[0][1]);
    EXACT(uint(any(lessThan(u, v))) + 2 * uint(all(greaterThan(u, v))) + 4 * uint(isinf(1 / floor(x))));
}
