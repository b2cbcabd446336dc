#version 460
#include "common.glsl"

struct Entry {
    uint key;
    vec2 value;
};
shared Entry entries[64];
shared uint counters[4];
shared int least;

uint collatz(uint n, out uint peak) {
    peak = n;
    for (uint steps = 0; steps < 40; steps++) {
        if (n == 1) return steps;
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        peak = max(peak, n);
    }
    return 99;
}

void main() {
    uint peak;
    EXACT(collatz(t + 1, peak));
    EXACT(peak);

    uint sum = 0, last = 0, n = 0;
    do {
        last = words[n] + t;
        if (last % 3 == 0) continue;
        switch (last % 5) {
            case 0: sum += 1;
            case 1: sum *= 3; break;
            case 3: continue;
            default: sum ^= last;
        }
        if (last % 7 == 0) break;
    } while (++n < t % 9);
    EXACT(sum + last + n);

    uint first = a, second = b;
    for (uint pass = 0; pass < t % 4; pass++) {
        uint kept = first;
        first = second;
        second = kept;
    }
    EXACT(first - 2 * second);

    uint bins[5] = {0, 0, 0, 0, 0};
    for (uint pass = 0; pass < 6; pass++) bins[(a >> pass) % 5] += pass;
    EXACT(bins[b % 5] + words.length());

    entries[t] = Entry(a, vec2(x, y));
    if (t < 4) counters[t] = 5;
    if (t == 0) least = 0;
    barrier();
    Entry other = entries[b % 64];
    CLOSE(other.value.y + other.key % 8);
    atomicAdd(counters[t % 2], a);
    atomicMax(counters[2], a);
    atomicXor(counters[3], b);
    atomicMin(least, int(a));
    barrier();
    EXACT(counters[t % 4] + least);
}
