#version 460
// A program whose steps and types are all constants, so that the driver compiles it to straight code. An
// invocation takes LANES outputs, which are 16 bytes of the widest tensor.
//
// The lanes run along the flat output and ignore its rows, so only an input that is broadcast is ever
// gathered.

#include "common/prelude.glsl"
#include "elementwise/program.glsl"

layout(constant_id = 65) const uint LANES = 1;

uvec2 element_of(uvec4 piece, uint lane, uint bytes) {
    if (bytes == 8) return lane == 0 ? piece.xy : piece.zw;
    return uvec2(piece[lane * bytes / 4] >> lane * bytes % 4 * 8, 0);
}

// The piece starts as zeros.
void set_element(inout uvec4 piece, uint lane, uint bytes, uvec2 bits) {
    if (bytes == 8) piece |= lane == 0 ? uvec4(bits, 0, 0) : uvec4(0, 0, bits);
    if (bytes < 8) piece[lane * bytes / 4] |= bits.x << lane * bytes % 4 * 8;
}

uvec4 load_input(uint place, uint first, bool whole) {
    uint axes = axes_at(place), bytes = bytes_of(type_at(place));
    bool dense = axes == (1u << RANK) - 1, in_one_row = RANK == 1 || AXIS_0 % LANES == 0;
    uvec4 piece = uvec4(0);
    if (whole && (dense || in_one_row && (axes & 1) == 1)) {
        piece =
            load_bytes(input_at(place), (dense ? first : operand_index(first, axes)) / LANES, LANES * bytes);
    } else if (whole && in_one_row) {
        uvec2 bits = load_element(place, first);
        UNROLLED(lane, LANES) set_element(piece, lane, bytes, bits);
    } else {
        UNROLLED(lane, LANES)
            set_element(piece, lane, bytes, load_element(place, min(first + lane, COUNT - 1)));
    }
    return piece;
}

void main() {
    uint first = invocation_number() * LANES, type = type_at(MOST_INPUTS), bytes = bytes_of(type);
    if (first >= COUNT) return;
    bool whole = COUNT % LANES == 0 || first + LANES <= COUNT;
    uvec4 pieces[MOST_INPUTS], results = uvec4(0);
    UNROLLED(place, fixed_INPUTS) pieces[place] = load_input(place, first, whole);
    UNROLLED(place, MOST_NUMBERS) registers[MOST_INPUTS + place] = numbers[place];
    UNROLLED(lane, LANES) {
        UNROLLED(place, fixed_INPUTS)
            registers[place] =
                decoded(element_of(pieces[place], lane, bytes_of(type_at(place))), type_at(place));
        Register result;
        UNROLLED(step, fixed_STEPS) result = run_step(step);
        set_element(results, lane, bytes, encoded(result, type));
    }
    if (whole) {
        store_bytes(y, first / LANES, LANES * bytes, results);
        return;
    }
    UNROLLED(lane, LANES) {
        if (first + lane < COUNT)
            store_bytes(y, first + lane, bytes, uvec4(element_of(results, lane, bytes), 0, 0));
    }
}
