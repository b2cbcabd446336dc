// The order in which patch.comp and pointwise.comp sum, and in which patch_weights.comp lays the weights out.
//
// A step takes some channels at one depth tap. Its channels are cut into slices, which are divided among
// PARTS subgroups. A fragment's 16 products are a slice at one tap or, for a thin slice, at several taps of
// a row. The weights lie as [group][OWN_FILTERS][part][step][slice][taps of a row][term][row][fragment].

layout(constant_id = 66) const uint TAPS_W = 3;
layout(constant_id = 67) const uint TAPS_H = 3;
layout(constant_id = 68) const uint SLICE = 16;      // channels: 4, 8 or 16
layout(constant_id = 69) const uint OWN_SLICES = 1;  // of one subgroup, in one step
layout(constant_id = 70) const uint PARTS = 1;
layout(constant_id = 71) const bool PART_IS_GROUP = false;  // else the parts are added in the end
layout(constant_id = 72) const uint OWN_FILTERS = 32;
layout(constant_id = 90) const uint FILTER_RUN = 4;  // neighbours that one invocation has
layout(constant_id = 93) const uint CHANNEL_ORDER = 0;
layout(constant_id = 94) const uint SKEW_CLASSES = 1;  // see pointwise.comp

// With SPLIT, a float32 is a sum of bfloat16 terms: two for x, and three for w.
#ifdef SPLIT
const uint INPUT_TERMS = 2, WEIGHT_TERMS = 3;
#else
const uint INPUT_TERMS = 1, WEIGHT_TERMS = 1;
#endif

const uint SUM_PARTS = PART_IS_GROUP ? 1 : PARTS, STEP_CHANNELS = SUM_PARTS * OWN_SLICES * SLICE;
const uint FRAGMENT_TAPS = 16 / SLICE, ROW_FRAGMENTS = (TAPS_W + FRAGMENT_TAPS - 1) / FRAGMENT_TAPS;
const uint FILTER_FRAGMENTS = OWN_FILTERS / 16;
const uint STEP_FRAGMENTS = OWN_SLICES * ROW_FRAGMENTS * WEIGHT_TERMS * TAPS_H * FILTER_FRAGMENTS;

SIZE(34, PADDED_FILTERS);  // in one group

uint CHANNEL_STEPS = ceil_div(GROUP_CHANNELS, STEP_CHANNELS), STEPS = KD * CHANNEL_STEPS;

// Invocation 4 * g + t has these four products of a fragment: a tap, and channels from this one on.
uint tap_of(uint t) { return t * 4 / SLICE; }
uint channel_of(uint t) { return t * 4 % SLICE; }

// An invocation's four products of a slice are neighbouring channels, or what suits the loads of x: every
// fourth channel, or one half of eight neighbours, whose other half is in the next slice.
const uint EVERY_FOURTH = 1, IN_EIGHTS = 2;

uint channel_in_x(uint channel) {
    if (CHANNEL_ORDER == EVERY_FOURTH) return channel / 16 * 16 + channel % 4 * 4 + channel / 4 % 4;
    if (CHANNEL_ORDER == IN_EIGHTS)
        return channel / 32 * 32 + channel / 4 % 4 * 8 + channel / 16 % 2 * 4 + channel % 4;
    return channel;
}

// Which of the subgroup's filters is its n-th: runs of FILTER_RUN go round the eight values of g.
uint filter_of(uint g, uint n) { return (n / FILTER_RUN * 8 + g) * FILTER_RUN + n % FILTER_RUN; }

// The filters of a subgroup, whose number is its block, lie SKEW_CLASSES apart.
uint filter_in_group(uint block, uint own) {
    return (block / SKEW_CLASSES * OWN_FILTERS + own) * SKEW_CLASSES + block % SKEW_CLASSES;
}

// Takes the next term off a value, and gives it as an operand's bits.
uint take_terms(inout vec2 pair) {
#if OPERAND == FLOAT16
    return pack_float16_pair(pair);
#else
    uvec2 rounded = floatBitsToUint(pair) + 0x8000 & 0xffff0000u;
    precise vec2 rest = pair - uintBitsToFloat(rounded);
    pair = rest;
    return rounded.x >> 16 | rounded.y;
#endif
}
