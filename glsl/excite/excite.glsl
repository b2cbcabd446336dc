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

float hidden_value(uint unit, float sum) {
    precise float total = sum + load_parameter(bias1, unit, BIAS1_BYTES);
    return activate(ACTIVATION, activation_parameters, total);
}

float gate_value(uint channel, float sum) {
    precise float total = sum + load_parameter(bias2, channel, BIAS2_BYTES);
    return activate(GATE, gate_parameters, total);
}
