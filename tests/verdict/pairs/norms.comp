#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

#ifdef softmax
void main() {
    float top = -INFINITY, sum = 0.0;
    EACH(i, n) {
        float next = max(top, A(i));
        sum = sum * (F_NO_RESCALE ? 1.0 : exp(top - next)) + exp(A(i) - next);
        top = next;
    }
    float all = max_of(top);
    sum = sum_of(sum * exp(top - all));
    EACH(i, n) OUT(i, F_NO_MAX ? exp(A(i)) / (sum * exp(all)) : exp2((A(i) - all) * 1.442695) * (1.0 / sum));
}
#endif

#ifdef log_softmax
void main() {
    float top = -INFINITY, sum = 0.0;
    EACH(i, n) top = max(top, A(i));
    top = max_of(top);
    EACH(i, n) sum += exp(A(i) - top);
    sum = sum_of(sum);
    EACH(i, n) OUT(i, F_LOG_OF_SOFTMAX ? log(exp(A(i) - top) / sum) : A(i) - (top + log(sum)));
}
#endif

#ifdef layer_norm
void main() {
    float sum = 0.0, squares = 0.0, spread = 0.0;
    EACH(i, n) {
        sum += A(i) * (1.0 / n);
        squares += A(i) * A(i);
    }
    float mean = sum_of(sum);
    EACH(i, n) spread += (A(i) - mean) * (A(i) - mean);
    float variance = F_ONE_PASS ? max(sum_of(squares) / n - mean * mean, 0.0) : sum_of(spread) / n;
    float scale = F_EPSILON_OUTSIDE ? 1.0 / (sqrt(variance) + 1e-5) : inversesqrt(variance + 1e-5);
    EACH(i, n) OUT(i, A(i) * (scale * float(b[i])) + (float(c[i]) - mean * scale * float(b[i])));
}
#endif

#ifdef rms_norm
void main() {
    float sum = 0.0;
    EACH(i, n) {
#if F_HALF_SQUARES_IF
        sum += float(float16_t(A(i)) * float16_t(A(i)));
#else
        sum += A(i) * A(i);
#endif
    }
    float scale = inversesqrt(sum_of(sum) / n + (F_OTHER_EPSILON ? 1e-5 : 1e-6));
    EACH(i, n) OUT(i, T(A(i) * scale) * b[i]);
}
#endif

#ifdef unit_length
void main() {
    float sum = 0.0;
    EACH(i, n) sum += A(i) * A(i);
    float size = sqrt(sum_of(sum));
    EACH(i, n) OUT(i, A(i) / (F_ADDS_EPSILON ? size + 1e-6 : max(size, 1e-12)));
}
#endif

#ifdef min_max_scale
void main() {
    float top = -INFINITY, least = INFINITY;
    EACH(i, n) {
        top = max(top, A(i));
        least = min(least, A(i));
    }
    least = -max_of(-least);
    float span = max_of(top) - least;
    EACH(i, n) OUT(i, F_NO_GUARD || span > 0.0 ? (A(i) - least) / span : 0.0);
}
#endif

#ifdef gelu
void main() {
    EACH(i, n) {
        T x = a[row * n + i], inner = T(0.7978846) * x * (T(1.0) + T(0.044715) * x * x);
        T e = exp(T(2.0) * inner), curve = F_TANH_OVERFLOWS ? (e - T(1.0)) / (e + T(1.0)) : T(1.0) - T(2.0) / (e + T(1.0));
        OUT(i, T(0.5) * x * (T(1.0) + curve));
    }
}
#endif

#ifdef gated_silu
void main() {
    EACH(i, n) {
        float x = F_CLAMPS ? clamp(A(i), -20.0, 20.0) : A(i);
        OUT(i, x * (0.5 + 0.5 * tanh(clamp(0.5 * x, -15.0, 15.0))) * B(i));
    }
}
#endif

#ifdef softplus
void main() { EACH(i, n) OUT(i, A(i) > 20.0 && !F_OVERFLOWS ? A(i) : log(1.0 + exp(A(i)))); }
#endif
