#version 460
// An excitation in one dispatch. A workgroup scales ROWS pixels of one image, in ACROSS pieces of its
// channels. It first computes the whole hidden layer for itself, which costs less than a dispatch would.

#include "common/prelude.glsl"
#include "common/lanes.glsl"
#include "excite/excite.glsl"

SIZE(8, TEAM);  // the invocations that share a hidden unit
SIZE(9, ACROSS);
SIZE(10, ROWS);

// So many loads start together. They are at clamped addresses, since a load inside a branch waits alone.
const uint WEIGHTS_AT_ONCE = 8, UNITS_AT_ONCE = 16, ROWS_AT_ONCE = 4;

uint PIECES = CHANNELS / LANES, thread = gl_LocalInvocationID.x;

shared float parts[THREADS], units[THREADS], gates[THREADS];

float part_of_unit(uint image, uint unit, uint member) {
    precise float sum = 0;
    ROLLED for (uint first = member; first < PIECES; first += WEIGHTS_AT_ONCE * TEAM) {
        UNROLLED(turn, WEIGHTS_AT_ONCE) {
            uint piece = first + turn * TEAM, channel = min(piece, PIECES - 1) * LANES;
            Lanes values = load_lanes(pooled, image * CHANNELS + channel);
            Lanes weights = load_lanes(w1, unit * CHANNELS + channel);
            precise float more = 0;
            UNROLLED(lane, LANES) more = fma(values.at[lane], weights.at[lane], more);
            sum += piece < PIECES ? more : 0.0;
        }
    }
    return sum;
}

void find_units(uint image) {
    if (thread < HIDDEN * TEAM) parts[thread] = part_of_unit(image, thread / TEAM, thread % TEAM);
    barrier();
    if (thread >= HIDDEN) return;
    precise float sum = 0;
    for (uint member = 0; member < TEAM; ++member) sum += parts[thread * TEAM + member];
    units[thread] = hidden_value(thread, sum);
}

void find_gates(uint first_channel) {
    uint channel = first_channel + thread;
    if (thread >= ACROSS * LANES || channel >= CHANNELS) return;
    precise float sum = 0;
    for (uint first = 0; first < HIDDEN; first += UNITS_AT_ONCE) {
        UNROLLED(turn, UNITS_AT_ONCE) {
            uint unit = min(first + turn, HIDDEN - 1);
            precise float more = fma(units[unit], load(w2, unit * CHANNELS + channel), sum);
            sum = first + turn < HIDDEN ? more : sum;
        }
    }
    gates[thread] = gate_value(channel, sum);
}

void scale_rows(uint begin, uint end, uint first_channel) {
    uint down = thread, across = peel(down, ACROSS), height = THREADS / ACROSS;
    uint channel = first_channel + across * LANES;
    if (down >= height || channel >= CHANNELS) return;
    Lanes own;
    UNROLLED(lane, LANES) own.at[lane] = gates[across * LANES + lane];
    ROLLED for (uint first = begin + down; first < end; first += ROWS_AT_ONCE * height) {
        uvec4 pieces[ROWS_AT_ONCE];
        UNROLLED(turn, ROWS_AT_ONCE)
            pieces[turn] = load_packed(x, min(first + turn * height, end - 1) * CHANNELS + channel);
        UNROLLED(turn, ROWS_AT_ONCE) {
            uint row = first + turn * height;
            Lanes values = unpack_lanes(pieces[turn]);
            UNROLLED(lane, LANES) values.at[lane] *= own.at[lane];
            if (row < end) store_lanes(y, row * CHANNELS + channel, values);
        }
    }
}

void main() {
    uint image = workgroup_number();
    uint first_channel = peel(image, ceil_div(PIECES, ACROSS)) * ACROSS * LANES;
    uint first_pixel = peel(image, ceil_div(PIXELS, ROWS)) * ROWS;
    if (image >= BATCH) return;
    find_units(image);
    barrier();
    find_gates(first_channel);
    barrier();
    scale_rows(image * PIXELS + first_pixel, image * PIXELS + min(first_pixel + ROWS, PIXELS), first_channel);
}
