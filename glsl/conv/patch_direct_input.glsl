// The inputs of patch.comp with DIRECT, for a channels-last 1x1 conv: each subgroup loads its own from x, as
// it does its weights. That spares the barriers, and gains where few subgroups have the same pixels. A
// constant in place of the macro made NVIDIA's compiler leave other loops rolled.

// One load has an invocation's channels of two slices. The first of these pairs is in use.
uvec4 direct_pieces[2][SPANS][2];
uint direct_offsets[SPANS][2], direct_channel;

// A column past the end gets the inputs of the last.
void locate_direct_inputs(uint own_column, uint group) {
    direct_channel = (PART_IS_GROUP ? 0 : part) * OWN_SLICES * 16 + t * 8;
    UNROLLED(column, 2 * SPANS) {
        uint pixel = min(own_column + column * 8 + g, PIXELS - 1);
        direct_offsets[column / 2][column % 2] = pixel * C + group * GROUP_CHANNELS + direct_channel;
    }
}

// The slice may lie in the next step.
void fetch_direct_inputs(uint step, uint slice) {
    uint channel = min(step + slice / OWN_SLICES, STEPS - 1) * STEP_CHANNELS;
    slice %= OWN_SLICES;
    bool exists =
        GROUP_CHANNELS % STEP_CHANNELS == 0 || channel + direct_channel + slice * 16 < GROUP_CHANNELS;
    UNROLLED(span, SPANS) {
        UNROLLED(which, 2) {
            Buffer source = Buffer(moved(x, (direct_offsets[span][which] + channel) * 2));
            direct_pieces[0][span][which] = direct_pieces[1][span][which];
            direct_pieces[1][span][which] = uvec4(0);
            if (exists) direct_pieces[1][span][which] = Read16(source).at[slice * 2];
        }
    }
}

InputFragment direct_inputs(uint slice, uint span) {
    uvec4 one = direct_pieces[0][span][0], other = direct_pieces[0][span][1];
    return slice % 2 == 0 ? input_fragment(one.xy, other.xy) : input_fragment(one.zw, other.zw);
}
