#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

#ifdef symmetric_int8
void main() {
    float top = 0.0;
    EACH(i, n) top = max(top, F_NO_ABS ? A(i) : abs(A(i)));
    float scale = max(max_of(top), F_COARSE_FLOOR ? 1e-2 : 1e-12) / 127.0;
    EACH(i, n) OUT(i, int(F_TRUNCATES ? A(i) * (1.0 / scale) : roundEven(A(i) * (1.0 / scale))));
}
#endif

#ifdef fixed_int8
void main() {
    EACH(i, n) {
        float steps = F_HALVES_GO_UP ? floor(A(i) * 2.0 + 0.5) : roundEven(A(i) * 2.0);
        OUT(i, int(F_WRAPS ? steps : clamp(steps, -128.0, 127.0)));
    }
}
#endif

#ifdef affine_uint8
void main() {
    float top = 0.0, least = F_ZERO_OUTSIDE ? INFINITY : 0.0;
    EACH(i, n) {
        top = max(top, A(i));
        least = min(least, A(i));
    }
    least = -max_of(-least);
    float scale = max((max_of(top) - least) / 255.0, 1e-8), zero = roundEven(-least / scale);
    EACH(i, n) OUT(i, uint(clamp(roundEven(A(i) / scale) + zero, 0.0, 255.0)));
}
#endif

#ifdef block_round_trip
void main() {
    EACH(i, n) {
        float top = 0.0;
        for (int j = 0; j < 32; j++) top = max(top, abs(A((i & ~31) + j)));
        float scale = top / 7.0;
        OUT(i, F_ZERO_BLOCK || scale > 0.0 ? roundEven(A(i) / scale) * scale : 0.0);
    }
}
#endif

#ifdef packed_nibbles
uint nibble(int i) { return uint(clamp(floor(A(i) / 0.3 + 8.5), 0.0, F_SPILLS ? 16.0 : 15.0)); }

void main() { EACH(i, m) OUT(i, nibble(2 * i) | nibble(2 * i + 1) << 4); }
#endif
