// Which value wins a max pool.

#include "pool/indices.glsl"

SIZE(21, SKIP_NAN);
SIZE(22, LAST_TIE);
SIZE(23, WITH_INDICES);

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
