// The inputs of pointwise.comp. A load takes a run of four pixels. An invocation loads the same run of every
// fourth channel of a slice, which have one skew, and turns that square into a quad for each pixel.
//
// Of a bundle of four, invocation 4 * g + t multiplies the run g. So if there is no skew, it can load its
// squares directly. Otherwise, or to spare other subgroups those loads, they pass through shared memory.

#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require

layout(constant_id = 91) const uint SIDES = 2;  // steps of inputs in shared memory; 0 for direct loads
layout(constant_id = 92) const bool X_SKEWS = false;

// A skew of y takes pixels from the runs before the tile, and a skew of x puts some in the run after it.
const uint RUNS_BEFORE = SKEW_CLASSES > 1 ? (ALIGNMENT - ALIGNMENT / SKEW_CLASSES + 3) / 4 : 0,
           SPARE_RUNS = X_SKEWS ? 1 : 0;
const uint RUNS = RUNS_BEFORE + TILE_COLUMNS / 4 + SPARE_RUNS, SQUARES = RUNS * STEP_CHANNELS / 4;
const uint LOADS = (SQUARES + THREADS - 1) / THREADS, DIRECT_LOADS = (SPANS + 1) / 2;
// Shared memory is [side][slice][t][place in the run][run]. An odd length spreads its rows over the banks.
const uint ROW_QUADS = (RUNS + SPARE_RUNS) | 1, SLICE_QUADS = 16 * ROW_QUADS,
           SIDE_QUADS = STEP_CHANNELS * ROW_QUADS;

struct Square {
    uvec2 runs[4];
};

// Where an invocation finds a square in the first step.
struct Source {
    uint run;      // of x
    uint channel;  // of the group
};

uint thread = gl_SubgroupID * 32 + gl_SubgroupInvocationID;
Source sources[LOADS], direct_sources[DIRECT_LOADS];
Square fetched[LOADS], direct_squares[AHEAD + 1][DIRECT_LOADS];
uint written_quads[LOADS][4], read_quads[OCTETS];

// A spare column gets some other values of x.
Source source_of(uint column, uint group, uint channel) {
    uint image = min(max(int(column), 0), N * IMAGE_COLUMNS - 4), pixel = peel(image, IMAGE_COLUMNS);
    uint start = (image * C + group * GROUP_CHANNELS + channel) * W;
    return Source(min(start + pixel, start + W - 1) / 4, channel);
}

uint quad_of(uint place) { return place % 4 * ROW_QUADS + place / 4; }

void locate_inputs(uint first_column, uint group, uint y_skew) {
    UNROLLED(load, DIRECT_LOADS) {
        uint column = first_column + along * OWN_COLUMNS + load * 32 + g * 4;
        direct_sources[load] = source_of(column, group, part * OWN_SLICES * 16 + t);
    }
    UNROLLED(load, LOADS) {
        uint row = min(load * THREADS + thread, SQUARES - 1), run = peel(row, RUNS),
             channel = channel_in_x(row * 4);
        uint skew = X_SKEWS ? (group * GROUP_CHANNELS + channel) * W % 4 : 0;
        sources[load] = source_of(first_column + (run - RUNS_BEFORE) * 4, group, channel);
        UNROLLED(i, 4)
            written_quads[load][i] = row * 4 * ROW_QUADS + run + quad_of(4 * SPARE_RUNS + i - skew);
    }
    uint first = part * OWN_SLICES * SLICE_QUADS + t * 4 * ROW_QUADS + along * OWN_COLUMNS / 4;
    UNROLLED(octet, OCTETS) {
        uint size = octet < OCTETS / 4 * 4 ? 4 : octet < OCTETS / 2 * 2 ? 2 : 1, within = octet & size - 1;
        uint place = 4 * (SPARE_RUNS + RUNS_BEFORE) + g * size + within - y_skew;
        read_quads[octet] = first + quad_of(place) + (octet - within) * 2;
    }
}

Square load_square(Source source, uint step, uint later_channels) {
    Buffer first = Buffer(moved(x, source.run * 8 + step * STEP_CHANNELS * W * 2));
    uint channel = step * STEP_CHANNELS + source.channel + later_channels;
    Square square;
    UNROLLED(i, 4) {
        square.runs[i] = uvec2(0);
        if (GROUP_CHANNELS % STEP_CHANNELS == 0 ||
            channel + (GROUP_CHANNELS % 16 == 0 ? 0 : 4 * i) < GROUP_CHANNELS)
            square.runs[i] = Read8(first).at[(later_channels / 4 + i) * W];
    }
    return square;
}

uvec2 quad_in(Square square, uint pixel) {
    u16vec4 channels;
    UNROLLED(i, 4) channels[i] = unpackUint2x16(square.runs[i][pixel / 2])[pixel % 2];
    return uvec2(packUint2x16(channels.xy), packUint2x16(channels.zw));
}

void fetch_direct_inputs(uint step, uint slice) {
    UNROLLED(load, DIRECT_LOADS) {
        UNROLLED(slot, AHEAD) direct_squares[slot][load] = direct_squares[slot + 1][load];
        direct_squares[AHEAD][load] = load_square(direct_sources[load], step, slice * 16);
    }
}

InputFragment direct_inputs(uint span) {
    Square square = direct_squares[0][span / 2];
    return input_fragment(quad_in(square, span % 2 * 2), quad_in(square, span % 2 * 2 + 1));
}

void fetch_shared_inputs(uint step) {
    UNROLLED(load, LOADS) fetched[load] = load_square(sources[load], step, 0);
}

void share_inputs(uint side) {
    UNROLLED(load, LOADS) {
        if ((load + 1) * THREADS <= SQUARES || load * THREADS + thread < SQUARES)
            UNROLLED(i, 4) quads[side * SIDE_QUADS + written_quads[load][i]] = quad_in(fetched[load], i);
    }
}

InputFragment shared_inputs(uint side, uint slice, uint span) {
    uint first = side * SIDE_QUADS + slice * SLICE_QUADS;
    return input_fragment(quads[first + read_quads[2 * span]],
                          quads[first + read_quads[min(2 * span + 1, OCTETS - 1)]]);
}
