#version 460
// Max pooling over large windows. Each winner keeps its tap, which settles ties in any order of merging.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "pool/pool.glsl"
#include "pool/maximum.glsl"

struct Result {
    Value value;
    uint tap;
};

const uint NONE = ~0u;
const Result NOTHING = Result(Value(0), NONE);

Result followed_by(Result best, Value value, uint tap) {
    bool taken = best.tap == NONE || replaces(value, best.value);
    return Result(taken ? value : best.value, taken ? tap : best.tap);
}

Result merged(Result one, Result other) {
    Result earlier = one.tap < other.tap ? one : other, later = one.tap < other.tap ? other : one;
    return later.tap == NONE ? earlier : followed_by(earlier, later.value, later.tap);
}

#if IS_FLOAT
uvec2 as_words(Result best) { return uvec2(floatBitsToUint(best.value), best.tap); }
#else
uvec2 as_words(Result best) { return uvec2(best.value, best.tap); }
#endif

Result from_words(uvec2 words) { return Result(from_bits(words.x), words.y); }

void finish(Result best, uint offset, uint image, uint channel, uvec3 origin) {
    store(y, offset, best.value);
    if (CHANNELS_FIRST == 1) channel = peel(image, C);
    uint place = INDEX_BY_TAP == 1 ? best.tap : input_pixel(origin + tap_coordinates(best.tap) * DILATION);
    if (WITH_INDICES == 1) indices.at[offset] = index_of(image, channel, place);
}

#include "pool/reduce.glsl"
