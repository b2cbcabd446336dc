// The sums of pointwise.comp, from its fragments to y, by way of shared memory so that neighbours write
// neighbouring pixels. The subgroups that have the same filters form a team. In a round, each part of a team
// leaves a sheet, with a line of sums for each of some filters. The team then adds its sheets and writes
// them.

layout(constant_id = 88) const uint ROUND_LINES = 8;

const uint LINE_QUADS = TILE_COLUMNS / 2 + 2, SHEET_QUADS = ROUND_LINES * LINE_QUADS;
// An invocation writes the same LANES columns of a line in each turn, and others in each pass.
const uint TEAM = 32 * ALONG * PARTS, LINE_RUNS = TILE_COLUMNS / LANES;
const uint WIDTH = LINE_RUNS <= TEAM ? LINE_RUNS : 32, PASSES = (LINE_RUNS + WIDTH - 1) / WIDTH;
const uint LINES_AT_ONCE = TEAM / WIDTH < ROUND_LINES ? TEAM / WIDTH : ROUND_LINES;
const uint TURNS = (ROUND_LINES + LINES_AT_ONCE - 1) / LINES_AT_ONCE;

uint member = gl_SubgroupID / ACROSS * 32 + gl_SubgroupInvocationID;

void meet() {
    if (TEAM > 32) barrier();
    if (TEAM == 32) subgroupBarrier();
}

// An invocation has the sums of two neighbouring pixels for each octet of a bundle.
void share_line(uint first, uint j, uint which) {
    UNROLLED(bundle, OCTETS / 4) {
        uvec4 front = floatBitsToUint(totals[2 * bundle][j][which]);
        uvec4 back = floatBitsToUint(totals[2 * bundle + 1][j][which]);
        uint quad = first + bundle * 16 + t * 4;
        quads[quad] = front.xz;
        quads[quad + 1] = back.xz;
        quads[quad + 2] = front.yw;
        quads[quad + 3] = back.yw;
    }
    if (OCTETS % 4 >= 2) {
        uvec4 both = floatBitsToUint(totals[OCTETS / 2 - 1][j][which]);
        uint quad = first + OCTETS / 4 * 16 + t * 2;
        quads[quad] = both.xz;
        quads[quad + 1] = both.yw;
    }
    if (OCTETS % 2 == 1) quads[first + OCTETS / 2 * 8 + t] = floatBitsToUint(totals[SPANS - 1][j][which].xy);
}

// The round does not index the totals, since a compiler may leave its loop rolled.
void share_sheet(uint round) {
    uint first = (across * PARTS + part) * SHEET_QUADS + g * LINE_QUADS + along * OWN_COLUMNS / 2;
    UNROLLED(n, 2 * FILTER_FRAGMENTS) {
        if (n * 8 / ROUND_LINES == round) share_line(first + n * 8 % ROUND_LINES * LINE_QUADS, n / 2, n % 2);
    }
}

// The column is a multiple of the count.
Lanes added_parts(uint line, uint column, uint count) {
    precise Lanes lanes;
    UNROLLED(other, PARTS) {
        uint first = (across * PARTS + other) * SHEET_QUADS + line * LINE_QUADS + column / 2;
        UNROLLED(lane, count) {
            uvec2 pair = quads[first + lane / 2];
            float sum = uintBitsToFloat((count == 1 ? column : lane) % 2 == 0 ? pair.x : pair.y);
            lanes.at[lane] = other == 0 ? sum : lanes.at[lane] + sum;
        }
    }
    return lanes;
}

// Where a skew leaves a run at an end of an image incomplete, its pixels are written one by one. Of each
// eight invocations, four take the last run of an image, and four the first of the next.
void write_ends(uint first_column, uint skew, uint first_filter, int filters) {
    uint is_first = member / 4 % 2, start = (is_first == 1 ? skew : W + skew) / LANES * LANES - skew;
    uint pixel = start + member % 4;
    bool exists = member % 4 < LANES && pixel < W && (is_first == 1 ? start != 0 : int(start) >= 0);
    uint next = (first_column + IMAGE_COLUMNS - ALIGNMENT) / IMAGE_COLUMNS;
    ROLLED for (; next * IMAGE_COLUMNS + W < first_column + TILE_COLUMNS + IMAGE_COLUMNS + LANES; ++next) {
        uint image = next + is_first - 1, column = image * IMAGE_COLUMNS + pixel + skew - first_column;
        if (exists && image < N && column < TILE_COLUMNS)
            for (uint line = member / 8; line < ROUND_LINES && int(line * SKEW_CLASSES) < filters;
                 line += TEAM / 8) {
                uint number = first_filter + line * SKEW_CLASSES, offset = (image * K + number) * W + pixel;
                precise float sum = added_parts(line, column, 1).at[0];
                if (HAS_RESIDUAL) sum += residual_at(offset);
                store(y, offset, finished(sum, bias_of(number), parameters_of(number)));
            }
    }
}

void deliver(uint first_column, uint group, uint block, uint skew) {
    uint first_line = member / WIDTH, columns[PASSES], offsets[PASSES];
    bool writes[PASSES];
    UNROLLED(pass, PASSES) {
        columns[pass] = (member % WIDTH + pass * WIDTH) * LANES;
        uint image = first_column + columns[pass], pixel = peel(image, IMAGE_COLUMNS) - skew;
        offsets[pass] = (image * K + first_line * SKEW_CLASSES) * W + pixel;
        writes[pass] = first_line < LINES_AT_ONCE && columns[pass] < TILE_COLUMNS && image < N && pixel < W &&
                       pixel + LANES <= W;
    }
    UNROLLED(round, OWN_FILTERS / ROUND_LINES) {
        uint group_filter = filter_in_group(block, 0) + round * ROUND_LINES * SKEW_CLASSES;
        uint first_filter = group * GROUP_FILTERS + group_filter;
        Value biases[TURNS];
        vec2 parameters[TURNS];
        bool has_line[TURNS];
        UNROLLED(turn, TURNS) {
            uint line = first_line + turn * LINES_AT_ONCE,
                 number = min(first_filter + line * SKEW_CLASSES, K - 1);
            biases[turn] = bias_of(number);
            parameters[turn] = parameters_of(number);
            has_line[turn] =
                ((turn + 1) * LINES_AT_ONCE <= ROUND_LINES || line < ROUND_LINES) &&
                (GROUP_FILTERS == PADDED_FILTERS || group_filter + line * SKEW_CLASSES < GROUP_FILTERS);
        }
        if (round > 0) meet();
        share_sheet(round);
        meet();
        UNROLLED(pass, PASSES) {
            if (writes[pass]) {
                uint bytes = (offsets[pass] + first_filter * W) * BYTES(OUT);
                uint turn_distance = LINES_AT_ONCE * SKEW_CLASSES * W;
                Lanes read[TURNS];  // all at once, or each store would wait for its own under its condition
                UNROLLED(turn, TURNS) {
                    uint line = first_line + turn * LINES_AT_ONCE;
                    if ((turn + 1) * LINES_AT_ONCE > ROUND_LINES) line = min(line, ROUND_LINES - 1);
                    read[turn] = added_parts(line, columns[pass], LANES);
                    if (HAS_RESIDUAL)
                        read[turn] =
                            plus_residual(read[turn], load_residual(Buffer(moved(residual, bytes)),
                                                                    turn * turn_distance, has_line[turn]));
                }
                UNROLLED(turn, TURNS) {
                    if (has_line[turn]) {
                        UNROLLED(lane, LANES)
                            read[turn].at[lane] =
                                finished(read[turn].at[lane], biases[turn], parameters[turn]);
                        store_lanes(Buffer(moved(y, bytes)), turn * turn_distance, read[turn]);
                    }
                }
            }
        }
        if (CUTS_RUNS) write_ends(first_column, skew, first_filter, int(GROUP_FILTERS - group_filter));
    }
}
