#version 460
// One layer to a dispatch, and one of its outputs to an invocation.

#include "common/prelude.glsl"
#include "excite/excite.glsl"

SIZE(8, LAYER);

void main() {
    uint index = invocation_number();
    precise float sum = 0;
    if (LAYER == 1 && index < BATCH * HIDDEN) {
        uint image = index, unit = peel(image, HIDDEN);
        for (uint channel = 0; channel < CHANNELS; ++channel)
            sum = fma(load(pooled, image * CHANNELS + channel), load(w1, unit * CHANNELS + channel), sum);
        Write4(hidden).at[index] = floatBitsToUint(hidden_value(unit, sum));
    }
    if (LAYER == 2 && index < BATCH * PIXELS * CHANNELS) {
        uint channel = index % CHANNELS, first = index / (PIXELS * CHANNELS) * HIDDEN;
        for (uint unit = 0; unit < HIDDEN; ++unit)
            sum = fma(load_float32(hidden, first + unit), load(w2, unit * CHANNELS + channel), sum);
        store(y, index, load(x, index) * gate_value(channel, sum));
    }
}
