// Elements whose type is a number, known once the pipeline is specialized.
//
// A Register holds any of them: a float as the bits of a float32, and an integer or a bool widened to 64
// bits.

#define Register uvec2

// A type is its category times four, plus the logarithm of its bytes.
const uint UNSIGNED = 0, SIGNED = 1, BOOL_TYPE = 12, HALF_TYPE = 9, SINGLE_TYPE = 10, BFLOAT_TYPE = 13;

uint bytes_of(uint type) { return 1u << (type & 3); }
bool is_signed(uint type) { return type >> 2 == SIGNED; }
bool is_float(uint type) { return type == HALF_TYPE || type == SINGLE_TYPE || type == BFLOAT_TYPE; }

Register of_float(float value) { return Register(floatBitsToUint(value), 0); }
Register of_bool(bool value) { return Register(uint(value), 0); }
float as_float(Register value) { return uintBitsToFloat(value.x); }

// The low bits of an integer, as that type reads them.
Register wrapped(Register value, uint type) {
    if (bytes_of(type) == 8) return value;
    uint spare = 32 - 8 * bytes_of(type);
    int extended = int(value.x << spare) >> spare;
    return is_signed(type) ? Register(extended, extended >> 31) : Register(value.x << spare >> spare, 0);
}

uvec4 load_bytes(Buffer source, uint index, uint bytes) {
#if OUT == UINT8
    if (bytes == 1) return uvec4(uint(Read1(source).at[index]), 0, 0, 0);
#endif
    return load_piece(source, index, bytes);
}

void store_bytes(Buffer target, uint index, uint bytes, uvec4 bits) {
#if OUT == UINT8
    if (bytes == 2) Write2(target).at[index] = uint16_t(bits.x);
#endif
    store_piece(target, index, bytes, bits);
}

Register decoded(uvec2 bits, uint type) {
    if (type == HALF_TYPE) return of_float(unpackHalf2x16(bits.x).x);
    if (type == BFLOAT_TYPE) return Register(bits.x << 16, 0);
    if (type == BOOL_TYPE) return of_bool((bits.x & 255) != 0);
    return wrapped(bits, type);
}

uvec2 encoded(Register value, uint type) {
    if (type == HALF_TYPE) return uvec2(pack_float16_pair(vec2(as_float(value), 0)), 0);
    if (type == BFLOAT_TYPE) return uvec2(pack_bfloat16_pair(vec2(as_float(value), 0)), 0);
    return wrapped(value, UNSIGNED * 4 + (type & 3));
}
