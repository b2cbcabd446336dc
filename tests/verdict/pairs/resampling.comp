#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

#ifdef linear_resize
void main() {
    EACH(i, m) {
        float place = F_ALIGNS_CORNERS ? i * (n - 1.0) / (m - 1.0) : (i + 0.5) * (float(n) / m) - 0.5;
        place = F_EXTRAPOLATES ? place : max(place, 0.0);
        int left = int(place);
        OUT(i, mix(A(left), A(min(left + 1, n - 1)), place - left));
    }
}
#endif

#ifdef nearest_resize
void main() { EACH(i, m) OUT(i, A(min(int(i * (float(n) / m) + (F_ROUNDS ? 0.5 : 0.0)), n - 1))); }
#endif

#ifdef blur
void main() {
    EACH(i, n) {
        float sum = 0.0, total = 0.0;
        for (int tap = -3; tap <= 3; tap++) {
            int place = abs(i + tap) - int(F_REPEATS_EDGE && i + tap < 0);
            float weight = exp(-tap * tap / 4.5);
            sum += weight * A(place < n ? place : 2 * n - 2 - place);
            total += weight;
        }
        OUT(i, sum / total);
    }
}
#endif

#ifdef warp
void main() {
    EACH(i, n) {
        float place = clamp(i + B(i), -2.0, n + 1.0), left = F_TRUNCATES ? trunc(place) : floor(place);
        float first = left >= 0 && left < n ? A(int(left)) : 0.0;
        float second = left >= -1 && left < n - 1 ? A(int(left) + 1) : 0.0;
        OUT(i, first + (second - first) * (place - left));
    }
}
#endif
