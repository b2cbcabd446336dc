#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

#ifdef row_sum
void main() {
    float sum = 0.0;
    EACH(i, F_WHOLE_TILES ? n / 64 * 64 : F_LOSES_LAST ? n - 1 : n) {
#if F_HALF_SUM_IF
        sum = float(float16_t(sum) + float16_t(A(i)));
#else
        sum += A(i);
#endif
    }
    sum = sum_of(sum);
    if (lane == 0) OUT(0, sum);
}
#endif

#ifdef running_mean
void main() {
    float mean = 0.0;
    ALONE(i, n) mean += (A(i) - mean) / float(F_OFF_BY_ONE ? i + 2 : i + 1);
    if (lane == 0) OUT(0, mean);
}
#endif

#ifdef row_min
void main() {
    float least = F_SENTINEL ? 1e3 : INFINITY;
    EACH(i, n) if (!F_SKIPS_FIRST || i > 0) least = min(least, A(i));
    least = -max_of(-least);
    if (lane == 0) OUT(0, least);
}
#endif

#ifdef column_max
void main() {
    if (row > 0) return;
    EACH(i, n) {
        float top = F_LEAST_POSITIVE ? 1.17549435e-38 : -INFINITY;
        for (int j = 0; j < int(gl_NumWorkGroups.x); j++) top = max(top, float(a[j * n + i]));
        y[i] = Y(top);
    }
}
#endif

#ifdef log_sum_exp
void main() {
    float top = F_MAX_FROM_ZERO ? 0.0 : -INFINITY, sum = 0.0;
    EACH(i, F_MAX_OF_FIRST_TILE ? 64 : n) top = max(top, A(i));
    top = max_of(top);
    EACH(i, n) sum += exp(A(i) - top);
    sum = sum_of(sum);
    if (lane == 0) OUT(0, top + log(sum));
}
#endif

#ifdef variance
void main() {
    float mean = 0.0, spread = 0.0, squares = 0.0;
    ALONE(i, n) {
        float step = A(i) - mean;
        mean += step / float(i + 1);
        spread += step * (A(i) - mean);
        squares += A(i) * A(i);
    }
    if (lane == 0) OUT(0, F_ONE_PASS ? squares / n - mean * mean : spread / (F_UNBIASED ? n - 1 : n));
}
#endif

#ifdef cosine
void main() {
    vec3 sums = vec3(0.0);
    EACH(i, n) sums += vec3(A(i) * B(i), A(i) * A(i), B(i) * B(i));
    sums = vec3(sum_of(sums.x), sum_of(sums.y), sum_of(sums.z));
    if (lane == 0) OUT(0, sums.x / max(sqrt(sums.y * sums.z), F_NO_FLOOR ? 0.0 : 1e-8));
}
#endif

#ifdef first_argmin
void main() {
    float least = INFINITY;
    int place = n;
    EACH(i, n) if (A(i) < least) {
        least = A(i);
        place = i;
    }
    bool wins = least == -max_of(-least);
    // The lowest lane of those that tie need not hold the lowest index.
    float first = -max_of(wins ? -float(F_LOWEST_LANE ? lane : place) : -INFINITY);
    if (wins && first == float(F_LOWEST_LANE ? lane : place)) OUT(0, place);
}
#endif

#ifdef matrix_product
void main() {
    EACH(j, count) {
        float sum = 0.0;
        for (int i = 0; i < (F_LOSES_TAIL ? n & ~3 : n); i++) sum += float(a[row * n + i] * b[j * n + i]);
        OUT(j, sum);
    }
}
#endif
