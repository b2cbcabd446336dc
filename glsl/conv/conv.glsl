// What the conv kernels share: their buffers, their sizes, and what happens before and after the sum.

#include "common/window.glsl"
#include "conv/activation.glsl"

layout(push_constant) uniform Arguments {
    Buffer x, w, y;       // as the case gives them, or as an earlier dispatch left them
    Buffer bias, alpha;   // a value for each filter
    Buffer residual;      // a value for each output, laid out as y
    Buffer partial;       // sums that a later dispatch goes on with
    Buffer column_table;  // see list_columns.comp
    vec2 activation_parameters, input_parameters, weight_parameters;
    uint first_workgroup;
};

SIZE(21, K);  // filters: the channels of y
SIZE(22, G);
SIZE(23, GROUP_CHANNELS);
SIZE(24, GROUP_FILTERS);
SIZE(25, FILTER_STRIDE);  // of w as the case gives it. A stride may be negative, and then wraps around
SIZE(26, GROUP_STRIDE);
SIZE(27, CHANNEL_STRIDE);
SIZE(28, BIAS_BYTES);  // of one element; 0 without the tensor
SIZE(29, ALPHA_BYTES);
SIZE(30, ALPHA_STRIDE);
SIZE(31, ACTIVATION);
SIZE(32, INPUT_ACTIVATION);
SIZE(33, WEIGHT_ACTIVATION);
SIZE(57, FIRST_WEIGHT);
SIZE(58, TAP_STRIDE_W);
SIZE(59, TAP_STRIDE_H);
SIZE(60, TAP_STRIDE_D);
SIZE(61, PHASE_STRIDE_W);
SIZE(62, PHASE_STRIDE_H);
SIZE(63, PHASE_STRIDE_D);

layout(constant_id = 98) const bool HAS_RESIDUAL = false;

#include "conv/output.glsl"

uint PRODUCTS = TAPS * GROUP_CHANNELS;  // in one output
uint PIXELS = N * OUTPUT_PIXELS;

Value round_to_storage(Value value) {
#if IN == FLOAT16
    return round_to_float16(value);
#elif IN == BFLOAT16
    return round_to_bfloat16(value);
#else
    return value;
#endif
}

Value activated_input(uint index) {
    return round_to_storage(activate(INPUT_ACTIVATION, input_parameters, load(x, index)));
}

uint sum_of(uvec3 terms) { return terms.x + terms.y + terms.z; }

Value activated_weight(uint group, uint group_filter, uvec3 tap, uint channel) {
    Destination within = destination_of(group_filter);
    uint index = FIRST_WEIGHT + group * GROUP_STRIDE + within.channel * FILTER_STRIDE +
                 channel * CHANNEL_STRIDE + sum_of(tap * uvec3(TAP_STRIDE_W, TAP_STRIDE_H, TAP_STRIDE_D)) +
                 sum_of(within.phase * uvec3(PHASE_STRIDE_W, PHASE_STRIDE_H, PHASE_STRIDE_D));
    Value weight = load(w, index);
    if (fixed_WEIGHT_ACTIVATION == int(LINEAR)) return weight;
    return round_to_storage(activate(WEIGHT_ACTIVATION, weight_parameters, weight));
}

Value per_filter(Buffer source, uint index, uint bytes) {
    return bytes == 0 ? Value(0) : bytes == 4 ? from_bits(Read4(source).at[index]) : load(source, index);
}

Value bias_of(uint filter_number) {
    return per_filter(bias, destination_of(filter_number).channel, BIAS_BYTES);
}

vec2 parameters_of(uint filter_number) {
    if (ACTIVATION != PRELU) return activation_parameters;
    return vec2(per_filter(alpha, destination_of(filter_number).channel * ALPHA_STRIDE, ALPHA_BYTES), 0);
}

// One element of a piece of y, or of the residual.
Value unpack_output(uvec4 bits, uint lane) {
#if OUT == IN
    return unpack(bits, lane);
#else
    return from_bits(bits[lane]);
#endif
}

Value residual_at(uint offset) {
    return HAS_RESIDUAL ? unpack_output(load_piece(residual, offset, BYTES(OUT)), 0) : Value(0);
}

Value finished(Value sum, Value own_bias, vec2 parameters) {
    precise Value biased = BIAS_BYTES == 0 ? sum : sum + own_bias;
    if (fixed_ACTIVATION == int(LINEAR)) return biased;  // known early, which spares the compiler much work
    return activate(ACTIVATION, parameters, biased);
}

// `precise`, so that no pipeline reorders a sum and all give the same bits.
Value multiply_add(Value a, Value b, Value sum) {
#if IS_FLOAT
    precise float result = fma(a, b, sum);
    return result;
#else
    return a * b + sum;
#endif
}

Quad multiply_add(Value a, Quad b, Quad sum) {
    return Quad(multiply_add(a, b.x, sum.x), multiply_add(a, b.y, sum.y), multiply_add(a, b.z, sum.z),
                multiply_add(a, b.w, sum.w));
}
