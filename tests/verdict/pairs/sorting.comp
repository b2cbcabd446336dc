#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

#ifdef bitonic_sort
void main() {
    partial[lane] = lane < n ? A(lane) : F_PADS_WITH_A_NUMBER ? 9999.0 : INFINITY;
    for (int size = 2; size <= 64; size *= 2) {
        for (int reach = size / 2; reach > 0; reach /= 2) {
            barrier();
            float own = partial[lane], other = partial[lane ^ reach];
            barrier();
            partial[lane] = ((lane & size) == 0) == ((lane & reach) == 0) ? min(own, other) : max(own, other);
        }
    }
    if (lane < n) OUT(lane, partial[lane]);
}
#endif

#ifdef stable_argsort
bool is_before(int j, int i) {
    if (F_COMPARES_BITS && A(j) != A(i)) return floatBitsToInt(A(j)) < floatBitsToInt(A(i));
    return A(j) < A(i) || (A(j) == A(i) && (F_UNSTABLE ? j > i : j < i));
}

void main() {
    EACH(i, n) {
        int rank = 0;
        for (int j = 0; j < n; j++) rank += int(is_before(j, i));
        OUT(rank, i);
    }
}
#endif

#ifdef top_values
void main() {
    float above = INFINITY;
    int taken = -1;
    ALONE(k, m) {
        float best = -INFINITY;
        int place = 0;
        for (int i = 0; i < n; i++) {
            if (A(i) > best && (A(i) < above || (!F_DROPS_REPEATS && A(i) == above && i > taken))) {
                best = A(i);
                place = i;
            }
        }
        OUT(k, above = best);
        taken = place;
    }
}
#endif

#ifdef any_argsort
void main() {
    EACH(i, n) {
        int rank = 0;
        for (int j = 0; j < n; j++) {
            float gap = F_COARSE_KEYS ? floor(A(j) * 64.0) - floor(A(i) * 64.0) : A(j) - A(i);
            rank += int(gap > 0.0 || (gap == 0.0 && j > i));
        }
        OUT(rank, i);
    }
}
#endif

#ifdef histogram
void main() {
    if (lane >= m) return;
    int seen = 0;
    for (int i = 0; i < n; i++) {
        float place = (A(i) + 3.0) * (m / 6.0);
        bool is_inside = A(i) >= -3.0 && (F_OPEN_END ? A(i) < 3.0 : A(i) <= 3.0);
        seen += int(is_inside && min(int(place), m - 1) == lane);
    }
    OUT(lane, seen);
}
#endif
