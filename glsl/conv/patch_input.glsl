// The inputs of patch.comp, from x into shared memory.
//
// A strip is OWN_ROWS rows of outputs, one dilation apart, across a whole image. The inputs of all strips
// lie side by side on one long canvas, with the padding between them. A workgroup takes some columns of
// outputs, from however many strips, and holds the stretch of the canvas that they read.

#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#include "common/patches.glsl"

layout(constant_id = 73) const uint OWN_ROWS = 7;
layout(constant_id = 85) const uint TILE_COLUMNS = 16;
// STRIDE_H, STRIDE_W and DILATION_W, as the canvas has them.
layout(constant_id = 74) const uint ROW_STRIDE = 1;
layout(constant_id = 75) const uint COLUMN_STRIDE = 1;
layout(constant_id = 76) const uint COLUMN_DILATION = 1;
layout(constant_id = 77) const bool X_CHANNELS_FIRST = false;
layout(constant_id = 78) const uint TAPS_D = 1;
layout(constant_id = 79) const uint PHASES = 1;  // a row is kept as every PHASES-th column, then the next
layout(constant_id = 80) const uint PHASE_CELLS = 18;   // so a row has PHASES * PHASE_CELLS cells
layout(constant_id = 81) const uint SLICE_QUADS = 648;  // from one slice to the next
layout(constant_id = 82) const uint RUN = 8;            // channels in one load of x: 1, 4 or 8
layout(constant_id = 83) const uint SHARED_QUADS = 4096;
layout(constant_id = 95) const uint CELL_FETCHERS = 2;  // invocations that divide a cell's channels
layout(constant_id = 96) const uint CELL_QUADS = 4;     // from one cell to the next
layout(constant_id = 97) const uint QUAD_SPACING = 1;   // from one quad of a cell to the next

SIZE(35, STRIP_SPACING);  // on the canvas, in strides

const uint INPUT_ROWS = (OWN_ROWS - 1) * ROW_STRIDE + TAPS_H, ROW_CELLS = PHASES * PHASE_CELLS;
const uint CELLS = INPUT_ROWS * ROW_CELLS;
const uint TERM_QUADS = PARTS * OWN_SLICES * SLICE_QUADS, SIDE_QUADS = INPUT_TERMS * TERM_QUADS;
// An invocation fetches the same few channels of several cells, and in each further turn the next.
const uint FETCHED_CHANNELS = RUN == 8 ? 8 : 4, TURN_CHANNELS = CELL_FETCHERS * FETCHED_CHANNELS;
const uint TURNS = PARTS * OWN_SLICES * SLICE / TURN_CHANNELS;
const uint CELLS_AT_ONCE = THREADS / CELL_FETCHERS, LOADS = (CELLS + CELLS_AT_ONCE - 1) / CELLS_AT_ONCE;

// A quad is four operands. First [side][term][slice][row][cell][quad]; in the end, the parts of the sums.
shared uvec2 quads[SHARED_QUADS];

uint thread = gl_SubgroupID * 32 + gl_SubgroupInvocationID;
uint first_cell = X_CHANNELS_FIRST ? thread % CELLS_AT_ONCE : thread / CELL_FETCHERS;
uint fetched_channel =
    (X_CHANNELS_FIRST ? thread / CELLS_AT_ONCE : thread % CELL_FETCHERS) * FETCHED_CHANNELS;
uint PIXEL_RUNS = X_CHANNELS_FIRST ? 1 : C / RUN, CHANNEL_RUNS = X_CHANNELS_FIRST ? INPUT_PIXELS : 1;

uint offsets[LOADS];  // in runs
uint present = 0;     // a bit for each depth tap of each load
// Each kind of load keeps its own type. To widen or split one, the invocation would have to wait for it.
uvec4 fetched[LOADS * TURNS];
const bool FETCHES_SINGLES = RUN * BYTES(IN) == 2;
uint16_t singles[LOADS * TURNS][4];

uvec3 IMAGE_STRIPS = uvec3(1, patch_counts(uvec3(1, OWN_ROWS, 1)).yz);
uint STRIPS = N * IMAGE_STRIPS.y * IMAGE_STRIPS.z;

// How many strides along the canvas an output column's window starts.
uint place_of(uint column) { return STRIPS == 1 ? column : column + column / OW * (STRIP_SPACING - OW); }

// How many cells into shared memory an output column's window starts.
uint cell_of(uint column, uint first_column) {
    return (place_of(column) - place_of(first_column)) * (COLUMN_STRIDE / PHASES);
}

// From the quad of a window's first tap to that of a later one.
uint quads_to(uint row, uint tap) {
    uint column = tap * COLUMN_DILATION;
    return (row * ROW_CELLS + column % PHASES * PHASE_CELLS + column / PHASES) * CELL_QUADS;
}

bool has_cell(uint load) {
    return (load + 1) * CELLS_AT_ONCE <= CELLS || load * CELLS_AT_ONCE + first_cell < CELLS;
}

void locate_inputs(uint first_column, uint first_channel) {
    uint start = place_of(first_column) * COLUMN_STRIDE, channel = first_channel + fetched_channel;
    UNROLLED(load, LOADS) {
        uint row = load * CELLS_AT_ONCE + first_cell, cell = peel(row, PHASE_CELLS),
             phase = peel(row, PHASES);
        uint column = start + cell * PHASES + phase;
        uint image = STRIPS == 1 ? 0 : column / (STRIP_SPACING * COLUMN_STRIDE);
        column -= image * STRIP_SPACING * COLUMN_STRIDE;
        // Under a window one tap wide, the canvas has only the columns that are read.
        uvec3 position = window_origin(corner_of(peel(image, IMAGE_STRIPS), uvec3(1, OWN_ROWS, 1))) +
                         uvec3(TAPS_W == 1 ? column * STRIDE_W : column, row * DILATION_H, 0);
        offsets[load] = image * INPUT_PIXELS * (C / RUN) + input_pixel(position) * PIXEL_RUNS +
                        channel / RUN * CHANNEL_RUNS;
        UNROLLED(depth, TAPS_D) {
            bool exists = has_cell(load) && image < N && inside(position + uvec3(0, 0, depth * DILATION_D));
            present |= uint(exists) << load * TAPS_D + depth;
        }
    }
}

void fetch_inputs(uint step) {
    uint depth = TAPS_D == 1 ? 0 : step / CHANNEL_STEPS,
         channel = (step - depth * CHANNEL_STEPS) * STEP_CHANNELS;
    uint shift = depth * DILATION_D * H * W * PIXEL_RUNS + channel / RUN * CHANNEL_RUNS;
    bool is_whole = PART_IS_GROUP || GROUP_CHANNELS % STEP_CHANNELS == 0;
    UNROLLED(n, LOADS * TURNS) {
        uint load = n / TURNS, turn_channel = n % TURNS * TURN_CHANNELS;
        Buffer source = Buffer(moved(x, (offsets[load] + shift) * RUN * BYTES(IN)));
        fetched[n] = uvec4(0);
        UNROLLED(run, FETCHED_CHANNELS / RUN) {
            // A whole quad has one condition. With four, NVIDIA's compiler waits for each load in turn.
            uint last = turn_channel + (GROUP_CHANNELS % 4 == 0 ? 0 : run);
            bool has_channel = is_whole || channel + fetched_channel + last < GROUP_CHANNELS;
            bool exists = (present >> depth & 1u << load * TAPS_D) != 0 && has_channel;
            uint piece = (turn_channel / RUN + run) * CHANNEL_RUNS;
#if IN != FLOAT32
            singles[n][run] = uint16_t(0);
            if (FETCHES_SINGLES && exists) singles[n][run] = Read2(source).at[piece];
#endif
            if (!FETCHES_SINGLES && exists) {
                uvec4 bits = load_piece(source, piece, RUN * BYTES(IN));
                if (RUN == 1) fetched[n][run] = bits.x;
                if (RUN > 1) fetched[n] = bits;
            }
        }
    }
}

uint quad_of(uint cell, uint channel) { return cell * CELL_QUADS + channel % SLICE / 4 * QUAD_SPACING; }

void share_cell(uint quad, uvec4 bits) {
#if IN == FLOAT32
    vec2 front = uintBitsToFloat(bits.xy), back = uintBitsToFloat(bits.zw);
    UNROLLED(term, INPUT_TERMS) quads[quad + term * TERM_QUADS] = uvec2(take_terms(front), take_terms(back));
#else
    quads[quad] = bits.xy;
    if (RUN == 8) quads[quad + 1] = bits.zw;
#endif
}

// Four channels of one cell, each from a load of its own.
uvec2 gathered(uint n) {
    u16vec4 channels;
    UNROLLED(run, 4) channels[run] = singles[n][run];
    return uvec2(packUint2x16(channels.xy), packUint2x16(channels.zw));
}

void share_inputs(uint side) {
    uint first = side * SIDE_QUADS + fetched_channel / SLICE * SLICE_QUADS;
    UNROLLED(n, LOADS * TURNS) {
        uint load = n, turn_channel = peel(load, TURNS) * TURN_CHANNELS;
        uint quad = first + quad_of(first_cell, fetched_channel);
        quad += turn_channel / SLICE * SLICE_QUADS + quad_of(load * CELLS_AT_ONCE, turn_channel);
        bool is_own = has_cell(load);
        uvec2 channels = gathered(n);
        if (FETCHES_SINGLES && is_own) quads[quad] = channels;
        if (!FETCHES_SINGLES && is_own) share_cell(quad, fetched[n]);
    }
}
