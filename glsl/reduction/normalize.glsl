// From LANES neighbours in x, and the factors of their sets, to y.

SIZE(18, SCALE_BYTES);  // of an element, or 0 if there is none
SIZE(19, BIAS_BYTES);
SIZE(20, CHANNELS);     // the elements of either
SIZE(21, CHANNEL_RUN);  // how many neighbours in x share one

Lanes load_parameters(Buffer source, uint bytes, uint first, float absent) {
    if (bytes == 0) return splat(absent);
    Lanes lanes;
    if (CHANNEL_RUN == 1 && CHANNELS % LANES == 0) {
        if (bytes == BYTES(IN)) return load_lanes(source, first % CHANNELS);
        const uint run = LANES < 4 ? LANES : 4;
        UNROLLED(piece, LANES / run) {
            uvec4 bits = load_piece(source, first % CHANNELS / run + piece, 4 * run);
            UNROLLED(lane, run) lanes.at[piece * run + lane] = uintBitsToFloat(bits[lane]);
        }
        return lanes;
    }
    UNROLLED(lane, LANES) {
        uint channel = (CHANNEL_RUN % LANES == 0 ? first : first + lane) / CHANNEL_RUN % CHANNELS;
        lanes.at[lane] = load_parameter(source, channel, bytes);
    }
    return lanes;
}

struct Affine {
    Lanes scales, biases;
};

Affine affine_at(uint first) {
    return Affine(load_parameters(scale, IS_SOFTMAX ? 0 : SCALE_BYTES, first, 1.0),
                  load_parameters(bias, IS_SOFTMAX ? 0 : BIAS_BYTES, first, 0.0));
}

void store_normalized(uint first, Lanes values, Affine affine, vec2 lane_factors[16 / BYTES(IN)]) {
    UNROLLED(lane, LANES) {
        float center = lane_factors[lane].x, factor = lane_factors[lane].y;
        precise float distance = values.at[lane] - center, standard = distance * factor;
        precise float result = OPERATION == SOFTMAX ? exp(distance) * factor
                               : OPERATION == LOG_SOFTMAX
                                   ? distance - factor
                                   : fma(standard, affine.scales.at[lane], affine.biases.at[lane]);
        values.at[lane] = result;
    }
    store_lanes(y, first, values);
}
