// LANES neighbouring elements, moved in one access. Their first index is a multiple of LANES.

layout(constant_id = 65) const uint LANES = 1;

struct Lanes {
    Value at[16 / BYTES(IN)];
};

Lanes splat(Value value) {
    Lanes lanes;
    UNROLLED(lane, LANES) lanes.at[lane] = value;
    return lanes;
}

Lanes unpack_lanes(uvec4 bits) {
    Lanes lanes;
    UNROLLED(lane, LANES) lanes.at[lane] = unpack(bits, lane);
    return lanes;
}

uvec4 load_packed(Buffer source, uint first) { return load_piece(source, first / LANES, LANES * BYTES(IN)); }

Lanes load_lanes(Buffer source, uint first) { return unpack_lanes(load_packed(source, first)); }

void store_lanes(Buffer target, uint first, Lanes lanes) {
    const uint run = LANES * BYTES(OUT) > 16 ? 16 / BYTES(OUT) : LANES;  // a wider type takes several pieces
    UNROLLED(piece, LANES / run) {
        uvec4 bits = uvec4(0);
#ifdef pack_pair  // one instruction converts two
        UNROLLED(word, run / 2) {
            uint lane = piece * run + 2 * word;
            bits[word] = pack_pair(vec2(lanes.at[lane], lanes.at[lane + 1]));
        }
        if (run == 1) pack(bits, 0, lanes.at[piece]);
#else
        UNROLLED(lane, run) pack(bits, lane, lanes.at[piece * run + lane]);
#endif
        store_piece(target, first / run + piece, run * BYTES(OUT), bits);
    }
}
