// Which dispatches get a snapshot. Every limit is per pipeline, so a long run ends up taking none.
#include "layer.h"

#define FEW 3           // of each shape
#define MOST_SHAPES 32  // of each pipeline
// While none of a shape has been submitted, it is not known which command buffer will be. So each gets one.
#define MOST_UNSUBMITTED 16
// Beyond those, dispatches whose push constants or buffers are new, while they are cheap. They may touch
// other bytes, which the search for hazards wants to know.
#define MOST_EXTRAS 64
#define MOST_EXTRA_BYTES (8 << 20)

static Map counts;

bool samples_all(void) {
    static int all = -1;
    if (all < 0) all = getenv("VKRUN_WATCH_EVERY_DISPATCH") != NULL;
    return all;
}

bool wants_another(u32 taken) { return taken < FEW || samples_all(); }

static u64* count(u64 key, u64 of) { return entry(&counts, HASH(key, of)); }

enum { TAKEN, SHAPES, EXTRAS, EXTRA_BYTES, SUBMITTED, LAST_TAKER };

bool take_turn(Likeness likeness) {
    if (samples_all()) return true;
    // The rest of the room is for pipelines that have had no turn, which a long command buffer may still
    // bring.
    if (is_short_of_staging() && *count(likeness.pipeline, SHAPES)) return false;
    u64 taken = *count(likeness.shape, TAKEN);
    bool may_be_first = !*count(likeness.shape, SUBMITTED) && taken < MOST_UNSUBMITTED &&
                        *count(likeness.shape, LAST_TAKER) != likeness.command_buffer;
    if ((taken < FEW || may_be_first) && (taken || *count(likeness.pipeline, SHAPES) < MOST_SHAPES)) {
        *count(likeness.pipeline, SHAPES) += !taken;
    } else {
        if (*count(likeness.pipeline, EXTRAS) >= MOST_EXTRAS || *count(likeness.call, TAKEN) ||
            *count(likeness.pipeline, EXTRA_BYTES) + likeness.bytes > MOST_EXTRA_BYTES) {
            return false;
        }
        *count(likeness.pipeline, EXTRAS) += 1;
        *count(likeness.pipeline, EXTRA_BYTES) += likeness.bytes;
    }
    *count(likeness.shape, TAKEN) += 1;
    *count(likeness.call, TAKEN) += 1;
    *count(likeness.shape, LAST_TAKER) = likeness.command_buffer;
    return true;
}

void spend_turn(Likeness likeness) { *count(likeness.shape, SUBMITTED) = true; }

// For a dispatch that was recorded and never ran.
void return_turn(Likeness likeness) {
    if (samples_all()) return;
    *count(likeness.call, TAKEN) -= 1;
    if (--*count(likeness.shape, TAKEN)) return;
    u64* shapes = count(likeness.pipeline, SHAPES);
    *shapes -= *shapes > 0;
}
