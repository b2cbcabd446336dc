// Tensors, reached by address so that no descriptor's range limits them, up to 16 bytes at a time.

layout(buffer_reference, buffer_reference_align = 4) restrict buffer Buffer { uint at[]; };

// A compiler may move a read-only load past a barrier. A kernel that prefetches across one forbids that.
#ifdef ORDERED_LOADS
#define READ_ONLY
#else
#define READ_ONLY restrict readonly
#endif

#define ACCESS(Name, Type, bytes)                                                                         \
    layout(buffer_reference, buffer_reference_align = bytes) READ_ONLY buffer Reads##Name { Type at[]; }; \
    layout(buffer_reference, buffer_reference_align = bytes) restrict writeonly buffer Writes##Name {     \
        Type at[];                                                                                        \
    }

ACCESS(16, uvec4, 16);
ACCESS(8, uvec2, 8);
ACCESS(4, uint, 4);
#if USES(FLOAT16) || USES(BFLOAT16)
ACCESS(2, uint16_t, 2);
#endif
#if USES(INT8) || USES(UINT8)
ACCESS(1, uint8_t, 1);
#endif
#if IN != COMPLEX64
ACCESS(Quads, Quad, 16);
#endif

// Views of a buffer. They go by way of its address: SwiftShader dies on a cast between two references.
#define Read16(source) Reads16(uvec2(source))
#define Read8(source) Reads8(uvec2(source))
#define Read4(source) Reads4(uvec2(source))
#define Read2(source) Reads2(uvec2(source))
#define Read1(source) Reads1(uvec2(source))
#define ReadQuads(source) ReadsQuads(uvec2(source))
#define Write16(target) Writes16(uvec2(target))
#define Write8(target) Writes8(uvec2(target))
#define Write4(target) Writes4(uvec2(target))
#define Write2(target) Writes2(uvec2(target))
#define Write1(target) Writes1(uvec2(target))
#define WriteQuads(target) WritesQuads(uvec2(target))

// An address so many bytes on. Offsets from it can be a part of a load instruction, where an index from the
// buffer's start cannot, since it may wrap.
uvec2 moved(Buffer source, uint bytes) {
#ifdef HAS_INT64  // two instructions, where NVIDIA's compiler makes six of the other
    return unpackUint2x32(packUint2x32(uvec2(source)) + bytes);
#else
    uint carry, low = uaddCarry(uvec2(source).x, bytes, carry);
    return uvec2(low, uvec2(source).y + carry);
#endif
}

uvec2 moved(Buffer source, int bytes) { return moved(source, uint(bytes)) + uvec2(0, bytes >> 31); }

// Piece number `index` of a buffer that is cut into pieces of so many bytes.
uvec4 load_piece(Buffer source, uint index, uint bytes) {
    if (bytes == 16) return Read16(source).at[index];
    if (bytes == 8) return uvec4(Read8(source).at[index], 0, 0);
#if IN == FLOAT16 || IN == BFLOAT16
    if (bytes == 2) return uvec4(uint(Read2(source).at[index]), 0, 0, 0);
#elif IN == INT8 || IN == UINT8
    if (bytes == 1) return uvec4(uint(Read1(source).at[index]), 0, 0, 0);
#endif
    return uvec4(Read4(source).at[index], 0, 0, 0);
}

void store_piece(Buffer target, uint index, uint bytes, uvec4 bits) {
    if (bytes == 16) Write16(target).at[index] = bits;
    if (bytes == 8) Write8(target).at[index] = bits.xy;
    if (bytes == 4) Write4(target).at[index] = bits.x;
#if OUT == FLOAT16 || OUT == BFLOAT16
    if (bytes == 2) Write2(target).at[index] = uint16_t(bits.x);
#elif OUT == INT8 || OUT == UINT8
    if (bytes == 1) Write1(target).at[index] = uint8_t(bits.x);
#endif
}

// One element of a piece of an input.
Value unpack(uvec4 bits, uint lane) {
#if IN == FLOAT32
    return uintBitsToFloat(bits[lane]);
#elif IN == FLOAT16
    return unpackHalf2x16(bits[lane / 2])[lane % 2];
#elif IN == BFLOAT16
    return unpack_bfloat16_pair(bits[lane / 2])[lane % 2];
#elif IN == INT32
    return int(bits[lane]);
#elif IN == INT8
    return bitfieldExtract(int(bits[lane / 4]), int(lane % 4) * 8, 8);
#elif IN == UINT8
    return int(bitfieldExtract(bits[lane / 4], int(lane % 4) * 8, 8));
#else
    return uintBitsToFloat(uvec2(bits[2 * lane], bits[2 * lane + 1]));
#endif
}

#if OUT == FLOAT16
#define pack_pair pack_float16_pair
#elif OUT == BFLOAT16
#define pack_pair pack_bfloat16_pair
#endif

// Puts one element into a piece of an output. The piece starts as zeros.
void pack(inout uvec4 bits, uint lane, Value value) {
#if OUT == FLOAT32
    bits[lane] = floatBitsToUint(value);
#elif defined(pack_pair)
    bits[lane / 2] |= pack_pair(lane % 2 == 0 ? vec2(value, 0) : vec2(0, value));
#elif OUT == INT32
    bits[lane] = uint(value);
#elif OUT == COMPLEX64
    bits[2 * lane] = floatBitsToUint(value.x);
    bits[2 * lane + 1] = floatBitsToUint(value.y);
#else
    bits[lane / 4] |= (uint(int(value)) & 255) << (lane % 4 * 8);
#endif
}

Value load(Buffer source, uint index) { return unpack(load_piece(source, index, BYTES(IN)), 0); }

float load_float32(Buffer source, uint index) { return uintBitsToFloat(Read4(source).at[index]); }

// Of a bias, a scale or a mask, which has the inputs' type or is float32. One with elements of 0 bytes is
// absent.
Value load_parameter(Buffer source, uint index, uint bytes) {
    return bytes == 0 ? Value(0) : bytes == 4 ? Value(load_float32(source, index)) : load(source, index);
}

void store(Buffer target, uint index, Value value) {
    uvec4 bits = uvec4(0);
    pack(bits, 0, value);
    store_piece(target, index, BYTES(OUT), bits);
}
