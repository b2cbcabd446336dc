#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// a holds the queries, b the keys and c the values.
#ifdef causal_attention
void main() {
    if (lane >= n) return;
    int end = count - int(gl_NumWorkGroups.x) + row + (F_SEES_AHEAD && row == 0 ? 2 : 1);
    float top = F_MAX_FROM_ZERO ? 0.0 : -INFINITY, total = 0.0, sum = 0.0;
    for (int j = 0; j < end; j++) {
        float score = 0.0;
        for (int i = 0; i < n; i++) score += A(i) * float(b[j * n + i]);
        score *= inversesqrt(float(n));
        float next = F_NO_MAX ? 0.0 : max(top, score), shrink = exp(top - next), weight = exp(score - next);
        total = total * shrink + weight;
        sum = sum * (F_NO_RESCALE ? 1.0 : shrink) + weight * float(c[j * n + lane]);
        top = next;
    }
    OUT(lane, sum / total);
}
#endif

#ifdef attention
shared T weights[64];

void main() {
    float score = F_PADDING_COUNTS ? 0.0 : -INFINITY;
    if (lane < count) {
        score = 0.0;
        for (int i = 0; i < n; i++) score += float(a[row * n + i] * T(inversesqrt(float(n))) * b[lane * n + i]);
    }
    weights[lane] = T(exp(score - max_of(score)));
    float total = sum_of(float(weights[lane])), sum = 0.0;
    if (lane >= n) return;
    for (int j = 0; j < (F_LOSES_LAST_KEY ? count - 1 : count); j++) sum += float(weights[j] * c[j * n + lane]);
    OUT(lane, sum / total);
}
#endif

#ifdef rotary
void main() {
    EACH(i, n / 2) {
        float angle = float(row * 700) * exp(-log(F_OTHER_BASE ? 10010.0 : 10000.0) * 2.0 * i / n);
        OUT(i, A(i) * cos(angle) - A(i + n / 2) * sin(angle));
        OUT(i + n / 2, A(i) * sin(angle) + A(i + n / 2) * cos(angle));
    }
}
#endif
