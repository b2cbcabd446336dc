#version 460
// A program, interpreted for one output to an invocation.

#include "common/prelude.glsl"
#include "elementwise/program.glsl"

void main() {
    uint index = invocation_number();
    if (index >= COUNT) return;
    for (uint place = 0; place < INPUTS; ++place)
        registers[place] = decoded(load_element(place, index), type_at(place));
    UNROLLED(place, MOST_NUMBERS) registers[MOST_INPUTS + place] = numbers[place];
    Register result;
    ROLLED for (uint step = 0; step < STEPS; ++step) result = run_step(step);
    uint type = type_at(MOST_INPUTS);
    store_bytes(y, index, bytes_of(type), uvec4(encoded(result, type), 0, 0));
}
