// Which value wins a max pool, and how its place is written.

#include "pool/pool.glsl"

SIZE(21, SKIP_NAN);
SIZE(22, LAST_TIE);
SIZE(23, WITH_INDICES);
SIZE(24, INDEX_BY_TAP);  // or by pixel
SIZE(25, IMAGE_STEP);    // what an image, a channel and a pixel or tap add to an index
SIZE(26, CHANNEL_STEP);
SIZE(27, PLACE_STEP);

// Whether `above` strictly outranks `below`. NaNs tie with each other.
bool outranks(Value above, Value below) {
#if IS_FLOAT
    return !(above <= below) && !isnan(SKIP_NAN == 1 ? above : below);
#else
    return above > below;
#endif
}

// Whether a later value of the window takes the place of the best so far.
bool replaces(Value later, Value best) {
    return LAST_TIE == 1 ? !outranks(best, later) : outranks(later, best);
}

uint index_of(uint image, uint channel, uint place) {
    return image * IMAGE_STEP + channel * CHANNEL_STEP + place * PLACE_STEP;
}
