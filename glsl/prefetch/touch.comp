#version 460
// Reads a word from each line of up to four buffers, which brings them into the cache. It writes nothing.

#include "common/prelude.glsl"

layout(push_constant) uniform Arguments {
    Buffer first, second, third, fourth;
    uvec4 lines;
    uint line_words;
    uint zero;  // which the compiler cannot know, so that it keeps the loads
    uint first_workgroup;
};

layout(constant_id = 65) const uint OWN_LINES = 4;

uint word_of(Buffer source, uint line, uint count) {
    uint word = 0;
    if (line < count) word = Read4(source).at[line * line_words];
    return word;
}

void main() {
    uint seen = 0;
    UNROLLED(turn, OWN_LINES) {
        uint line = (workgroup_number() * OWN_LINES + turn) * THREADS + gl_LocalInvocationID.x;
        seen |= word_of(first, line, lines.x) | word_of(second, line, lines.y) |
                word_of(third, line, lines.z) | word_of(fourth, line, lines.w);
    }
    if ((seen & zero) != 0) Write4(first).at[0] = seen;
}
