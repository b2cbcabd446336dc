// A copy may also change one type of float into another. Its units are then single elements.

CODE(6, SAME_TYPE);
CODE(7, TO_FLOAT16);
CODE(8, TO_BFLOAT16);
CODE(9, FROM_FLOAT16);
CODE(10, FROM_BFLOAT16);

layout(constant_id = 66) const uint UNIT = 4;  // bytes, in x
layout(constant_id = 69) const uint CONVERSION = SAME_TYPE;
const uint Y_UNIT = CONVERSION == SAME_TYPE ? UNIT : 6 - UNIT;

uint converted(uint bits) {
    if (CONVERSION == TO_FLOAT16) return pack_float16_pair(vec2(uintBitsToFloat(bits), 0));
    if (CONVERSION == TO_BFLOAT16) return pack_bfloat16_pair(vec2(uintBitsToFloat(bits), 0));
    if (CONVERSION == FROM_FLOAT16) return floatBitsToUint(unpackHalf2x16(bits).x);
    return CONVERSION == FROM_BFLOAT16 ? bits << 16 : bits;
}
