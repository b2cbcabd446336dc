// The buffers of an excitation, and what ends each of its two layers. x is [BATCH, PIXELS, CHANNELS], and
// both weights are [HIDDEN, CHANNELS].

#include "conv/activation.glsl"

layout(push_constant) uniform Arguments {
    Buffer x, pooled, w1, w2, bias1, bias2, y, hidden;
    vec2 activation_parameters, gate_parameters;
    uint first_workgroup;
};

SIZE(0, BATCH);
SIZE(1, PIXELS);
SIZE(2, CHANNELS);
SIZE(3, HIDDEN);
SIZE(4, ACTIVATION);
SIZE(5, GATE);
SIZE(6, BIAS1_BYTES);  // of an element, or 0 if there is none
SIZE(7, BIAS2_BYTES);

float bias_at(Buffer bias, uint bytes, uint index) {
    return bytes == 0 ? 0.0 : bytes == 4 ? uintBitsToFloat(Read4(bias).at[index]) : load(bias, index);
}

float hidden_value(uint unit, float sum) {
    precise float total = sum + bias_at(bias1, BIAS1_BYTES, unit);
    return activate(ACTIVATION, activation_parameters, total);
}

float gate_value(uint channel, float sum) {
    precise float total = sum + bias_at(bias2, BIAS2_BYTES, channel);
    return activate(GATE, gate_parameters, total);
}
