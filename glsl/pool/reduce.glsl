// A pool whose windows are too large and too few for an invocation each. A team shares one window: it is
// ACROSS runs of LANES channels by DOWN taps. Where SPLITS teams share it, each leaves its result in `carry`,
// and a second dispatch takes those for its taps.
//
// With few channels to a pixel, a global pool reads FOLD pixels as one, so that it still moves whole pieces.
//
// The includer defines a Result, of some of a window's taps, and what is done with it.

SIZE(32, ACROSS);
SIZE(33, DOWN);  // a power of two
SIZE(34, FOLD);
SIZE(35, SPLITS);
SIZE(36, SPLIT_ROWS);
SIZE(37, CARRIED);  // how many results each window has in `carry`; 0 in the first dispatch
SIZE(38, GLOBAL);   // whether the taps are the input's pixels

uint TEAM = ACROSS * DOWN, WIDTH = FOLD * INTERLEAVED;
uint WINDOW_ROWS = CARRIED > 0 ? CARRIED : TAPS / FOLD;

shared Result results[THREADS * LANES];

struct Team {
    uint window;  // counted through all planes
    uint first_lane, split;
};

Result own[LANES];

void read_taps(Team team, uint first_lane, uint begin, uint end) {
    const uint AT_ONCE = 4;  // loads in flight
    uint plane = team.window;
    uvec3 origin = window_origin(peel(plane, OUTPUT_SIZE));
    for (uint first = begin; first < end; first += AT_ONCE * DOWN) {
        bool exists[AT_ONCE];
        uvec4 pieces[AT_ONCE];
        UNROLLED(i, AT_ONCE) {
            uint row = first + i * DOWN, rest = row;
            uvec3 position = origin + peel(rest, WINDOW) * DILATION;
            uint pixel = plane * INPUT_PIXELS + (GLOBAL == 1 ? row * FOLD : input_pixel(position));
            exists[i] = row < end && (GLOBAL == 1 || inside(position));
            pieces[i] = uvec4(0);
            if (exists[i]) pieces[i] = load_packed(x, pixel * INTERLEAVED + first_lane);
        }
        UNROLLED(i, AT_ONCE) {
            UNROLLED(lane, LANES) {
                uint tap = (first + i * DOWN) * FOLD + (FOLD == 1 ? 0 : (first_lane + lane) / INTERLEAVED);
                if (exists[i]) own[lane] = followed_by(own[lane], unpack(pieces[i], lane), tap);
            }
        }
    }
}

void read_carried(Team team, uint channel, uint begin, uint end) {
    for (uint row = begin; row < end; row += DOWN) {
        uvec2 bits = Read8(carry).at[(team.window * CARRIED + row) * INTERLEAVED + channel];
        own[0] = merged(own[0], from_words(bits));
    }
}

void deliver(Team team, uint channel, Result result) {
    if (SPLITS > 1) {
        Write8(carry).at[(team.window * SPLITS + team.split) * INTERLEAVED + channel] = as_words(result);
        return;
    }
    uint plane = team.window;
    uvec3 origin = window_origin(peel(plane, OUTPUT_SIZE));
    finish(result, team.window * INTERLEAVED + channel, plane, channel, origin);
}

void main() {
    uint thread = gl_LocalInvocationID.x, place = thread, member = peel(place, TEAM);
    uint down = member, across = peel(down, ACROSS);
    Team team;
    team.window = workgroup_number() * (THREADS / TEAM) + place;
    team.first_lane = peel(team.window, ceil_div(WIDTH, ACROSS * LANES)) * ACROSS * LANES;
    team.split = peel(team.window, SPLITS);
    bool has_work = place < THREADS / TEAM && team.window < IMAGES * OUTPUT_PIXELS;

    UNROLLED(lane, LANES) own[lane] = NOTHING;
    uint first_lane = team.first_lane + across * LANES;
    uint begin = team.split * SPLIT_ROWS + down, end = min((team.split + 1) * SPLIT_ROWS, WINDOW_ROWS);
    if (has_work && first_lane < WIDTH) {
        if (CARRIED > 0) {
            read_carried(team, first_lane, begin, end);
        } else {
            read_taps(team, first_lane, begin, end);
        }
    }

    UNROLLED(lane, LANES) results[lane * THREADS + thread] = own[lane];
    barrier();
    for (uint half_down = DOWN / 2; half_down > 0; half_down /= 2) {
        if (has_work && down < half_down) {
            UNROLLED(lane, LANES) {
                own[lane] = merged(own[lane], results[lane * THREADS + thread + half_down * ACROSS]);
                results[lane * THREADS + thread] = own[lane];
            }
        }
        barrier();
    }

    uint channels = min(ACROSS * LANES, INTERLEAVED - team.first_lane);
    for (uint channel = member; has_work && channel < channels; channel += TEAM) {
        Result result = NOTHING;
        for (uint pixel = 0; pixel < FOLD; ++pixel) {
            uint run = pixel * INTERLEAVED + channel, lane = peel(run, LANES);
            result = merged(result, results[lane * THREADS + thread - member + run]);
        }
        deliver(team, team.first_lane + channel, result);
    }
}
