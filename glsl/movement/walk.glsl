// Where each output lies in x. Position i along an axis of y is (i * STEP + START) / DIVISOR along an axis of
// x, whose elements are STRIDE apart and of which LIMIT exist. Axis 0 is the innermost, and any number may be
// negative.

#include "common/axes.glsl"

SIZE(48, RANK);
SIZE(49, COUNT);   // of y
SIZE(50, FIRST);   // the offset in x of position 0
SIZE(51, MAPPED);  // a bit for each axis on which position i is not simply i
PER_AXIS(0, EXTENT, extent_of)
PER_AXIS(8, STRIDE, stride_of)
PER_AXIS(16, LIMIT, limit_of)
PER_AXIS(24, START, start_of)
PER_AXIS(32, STEP, step_of)
PER_AXIS(40, DIVISOR, divisor_of)

// Rounded down, and with its remainder. The product may pass 32 bits, so a float gives a quotient that is a
// little low, and the wrapped difference is exact.
int scaled_position(uint axis, uint i, out uint rest) {
    uint step = step_of(axis), start = start_of(axis), divisor = divisor_of(axis);
    int low = int((float(i) * float(step) + float(int(start))) / float(divisor));
    low -= 2 + (abs(low) >> 20);
    uint excess = i * step + start - uint(low) * divisor;
    rest = peel(excess, divisor);
    return low + int(excess);
}
