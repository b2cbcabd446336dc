// The sums of patch.comp, from its totals to y. It reads that shader's constants and its place in the tile.

// Each part is left to finish every SUM_PARTS-th fragment.
bool finishes(uint i) { return SUM_PARTS == 1 || i % SUM_PARTS == part; }

// Where the part that is so many after the one that finishes a fragment leaves its sums.
uint exchanged_quad(uint i, uint j, uint pair, uint distance) {
    uint fragment = ((along * ACROSS + across) * OWN_FRAGMENTS + i) * FILTER_FRAGMENTS + j;
    return ((fragment * (SUM_PARTS - 1) + distance - 1) * 4 + pair) * 32 + gl_SubgroupInvocationID;
}

void add_parts() {
    UNROLLED(i, OWN_FRAGMENTS) {
        uint distance = (part + SUM_PARTS - i % SUM_PARTS) % SUM_PARTS;
        if (!finishes(i))
            UNROLLED(j, FILTER_FRAGMENTS) {
                UNROLLED(pair, 4) {
                    vec4 total = totals[i][j][pair / 2];
                    quads[exchanged_quad(i, j, pair, distance)] =
                        floatBitsToUint(pair % 2 == 0 ? total.xy : total.zw);
                }
            }
    }
    barrier();
    UNROLLED(i, OWN_FRAGMENTS) {
        if (finishes(i))
            UNROLLED(other, SUM_PARTS - 1) {
                UNROLLED(j, FILTER_FRAGMENTS) {
                    UNROLLED(which, 2) {
                        uvec4 bits = uvec4(quads[exchanged_quad(i, j, 2 * which, other + 1)],
                                           quads[exchanged_quad(i, j, 2 * which + 1, other + 1)]);
                        precise vec4 total = totals[i][j][which] + uintBitsToFloat(bits);
                        totals[i][j][which] = total;
                    }
                }
            }
    }
}

// What is known to hold for every tile needs no check.
uint COLUMNS = STRIPS * OW;
bool ALL_COLUMNS_EXIST = COLUMNS % TILE_COLUMNS == 0, ALL_FILTERS_EXIST = GROUP_FILTERS % TILE_FILTERS == 0;
bool ALL_ROWS_EXIST = OWN_ROWS == 1 || OH % (OWN_ROWS * DILATION_H) == 0;

struct Column {
    Spot top;
    uint rows;
};

Column column_at(uint first, uint distance) {
    uint number = first + distance;
    bool exists = ALL_COLUMNS_EXIST || number < COLUMNS;
    if (OWN_ROWS == 1) return Column(Spot(first, distance, exists), 1);
    uvec3 corner = peel_patch(number, uvec3(1, OWN_ROWS, 1));
    uint rows = ALL_ROWS_EXIST ? OWN_ROWS : corner.y < OH ? ceil_div(OH - corner.y, DILATION_H) : 0;
    return Column(Spot(number * OUTPUT_PIXELS + output_pixel(corner), 0, exists), rows);
}

// An invocation has sums in four columns of each span, which are its places.
Column column_of(uint own_column, uint place) {
    return column_at(own_column + 2 * t, place / 2 * 8 + place % 2);
}

bool delivers(Column column, uint place, uint row) {
    return finishes(row * SPANS + place / 4) && row < column.rows;
}

Spot spot_of(Column column, uint place, uint row) {
    return Spot(column.top.first, column.top.distance + row * DILATION_H * OW,
                column.top.exists && delivers(column, place, row));
}

Lanes lanes_of(uint i, uint run, uint place) {
    Lanes lanes;
    UNROLLED(lane, LANES) {
        uint n = run * LANES + lane;
        lanes.at[lane] = totals[i][n / 2][n % 2][place % 4];
    }
    return lanes;
}

const uint RUNS = (2 * FILTER_FRAGMENTS + LANES - 1) / LANES;
// With registers to spare, the biases and residuals are asked for with the first inputs.
const bool ADDENDS_COME_EARLY = OWN_FRAGMENTS * FILTER_FRAGMENTS <= 4;

Filters filters[RUNS];
Lanes residuals[4 * SPANS][OWN_ROWS][RUNS];

void fetch_addends(uint own_column, uint group, uint own_filter) {
    UNROLLED(run, RUNS) {
        uint first = own_filter + filter_of(g, run * LANES);
        int count = int(ALL_FILTERS_EXIST ? LANES : GROUP_FILTERS - first);
        filters[run] = filters_at(group * GROUP_FILTERS + first, count, WHOLE_RUNS);
    }
    UNROLLED(place, HAS_RESIDUAL ? 4 * SPANS : 0) {
        Column column = column_of(own_column, place);
        UNROLLED(row, OWN_ROWS) {
            UNROLLED(run, RUNS)
                residuals[place][row][run] =
                    residual_of(filters[run], WHOLE_RUNS, spot_of(column, place, row));
        }
    }
}

void deliver_along_filters(uint own_column) {
    UNROLLED(place, 4 * SPANS) {
        Column column = column_of(own_column, place);
        if (column.top.exists)
            UNROLLED(row, OWN_ROWS) {
                if (delivers(column, place, row))
                    UNROLLED(run, RUNS) {
                        Lanes own = lanes_of(row * SPANS + place / 4, run, place);
                        if (HAS_RESIDUAL) own = plus_residual(own, residuals[place][row][run]);
                        write_filters(filters[run], WHOLE_RUNS, spot_of(column, place, row), own);
                    }
            }
    }
}

// A channels-first y is written by way of shared memory, so that neighbours write neighbouring pixels. In a
// round, each subgroup leaves a sheet there: all its sums of 8 filters.
const uint LINE_QUADS = OWN_FRAGMENTS * 8 + 4, SHEET_QUADS = 8 * LINE_QUADS;

void meet() {
    if (SUM_PARTS > 1) barrier();
    if (SUM_PARTS == 1) subgroupBarrier();
}

// Only constants may index the totals.
void share_sheet(uint round) {
    uint first = gl_SubgroupID * SHEET_QUADS + g * LINE_QUADS + t;
    UNROLLED(n, 2 * FILTER_FRAGMENTS) {
        if (n == round)
            UNROLLED(pair, 2 * OWN_FRAGMENTS) {
                vec4 total = totals[pair / 2][n / 2][n % 2];
                quads[first + pair * 4] = floatBitsToUint(pair % 2 == 0 ? total.xy : total.zw);
            }
    }
}

// LANES pixels of a filter, from the sheets of all parts.
Lanes read_sheets(uint first, uint pixel) {
    precise Lanes lanes;
    UNROLLED(other, SUM_PARTS) {
        UNROLLED(lane, LANES) {
            uvec2 pair = quads[first + other * ACROSS * ALONG * SHEET_QUADS + lane / 2];
            float part_sum = uintBitsToFloat((LANES == 1 ? pixel : lane) % 2 == 0 ? pair.x : pair.y);
            lanes.at[lane] = other == 0 ? part_sum : lanes.at[lane] + part_sum;
        }
    }
    return lanes;
}

// A line is a row of one filter. The lines of a turn lie at fixed distances from those of the first.
void deliver_along_pixels(uint own_column, uint group, uint own_filter) {
    const uint WIDTH = (PIXEL_LANES > 0 ? PIXEL_LANES : 1) * LANES,
               PASSES = (OWN_COLUMNS + WIDTH - 1) / WIDTH;
    const uint LINES_AT_ONCE = 32 * SUM_PARTS * LANES / WIDTH, LINES = 8 * OWN_ROWS;
    const uint TURNS = (LINES + LINES_AT_ONCE - 1) / LINES_AT_ONCE;
    const uint FILTER_TURNS = (8 + LINES_AT_ONCE - 1) / LINES_AT_ONCE;
    uint first_row = (SUM_PARTS == 1 ? 0 : part * 32) + gl_SubgroupInvocationID;
    uint first_pixel = peel(first_row, WIDTH / LANES) * LANES, first_filter = peel(first_row, 8);
    if (LINES_AT_ONCE <= 8) first_row = 0;
    uint sheet = SUM_PARTS == 1 ? gl_SubgroupID : along * ACROSS + across;
    uint first_quad = sheet * SHEET_QUADS + first_filter * LINE_QUADS;
    uint offsets[PASSES], rows[PASSES], pixel_quads[PASSES];
    UNROLLED(pass, PASSES) {
        Column column = column_at(own_column + first_pixel, pass * WIDTH);
        bool is_own = (pass + 1) * WIDTH <= OWN_COLUMNS || pass * WIDTH + first_pixel < OWN_COLUMNS;
        pixel_quads[pass] = is_own ? (pass * WIDTH + first_pixel) / 2 : 0;
        offsets[pass] =
            output_offset(column.top.first + column.top.distance, 0) + first_row * DILATION_H * OW;
        rows[pass] = uint(column.top.exists) * uint(is_own) * min(column.rows, OWN_ROWS);
    }
    ROLLED for (uint round = 0; round < 2 * FILTER_FRAGMENTS; ++round) {
        uint group_filter = own_filter + filter_of(first_filter, round);
        uint number = group * GROUP_FILTERS + group_filter;
        Value biases[FILTER_TURNS];
        vec2 parameters[FILTER_TURNS];
        UNROLLED(turn, FILTER_TURNS) {
            biases[turn] = bias_of(min(number + turn * LINES_AT_ONCE, K - 1));
            parameters[turn] = parameters_of(min(number + turn * LINES_AT_ONCE, K - 1));
        }
        share_sheet(round);
        meet();
        Lanes read[PASSES][TURNS];  // all at once, or each store would wait for its own under its condition
        UNROLLED(pass, PASSES) {
            UNROLLED(turn, TURNS) {
                uint row = turn * LINES_AT_ONCE, later_filter = peel(row, 8);
                row = LINES % LINES_AT_ONCE == 0 ? first_row + row : min(first_row + row, OWN_ROWS - 1);
                uint quad = first_quad + later_filter * LINE_QUADS + row * SPANS * 8 + pixel_quads[pass];
                read[pass][turn] = read_sheets(quad, first_pixel);
            }
        }
        meet();
        UNROLLED(pass, PASSES) {
            if (rows[pass] > 0)
                UNROLLED(turn, TURNS) {
                    uint row = turn * LINES_AT_ONCE, later_filter = peel(row, 8);
                    bool has_filter = ALL_FILTERS_EXIST || group_filter + later_filter < GROUP_FILTERS;
                    bool has_row =
                        ALL_ROWS_EXIST && LINES % LINES_AT_ONCE == 0 || first_row + row < rows[pass];
                    if (has_row && has_filter)
                        emit_pixels(biases[turn % FILTER_TURNS], parameters[turn % FILTER_TURNS],
                                    offsets[pass] + number * OUTPUT_PIXELS,
                                    later_filter * OUTPUT_PIXELS + row * DILATION_H * OW, read[pass][turn]);
                }
        }
    }
}
