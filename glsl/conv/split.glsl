// A sum may be split among workgroups. Each then leaves its part in `partial`, as
// [split][pixel][group][filter, padded to whole LANES], and finish.comp adds the parts in order.

#include "conv/epilogue.glsl"

SIZE(37, SPLITS);

uint FILTER_RUNS = ceil_div(GROUP_FILTERS, LANES);  // in one group

uint partial_quad(uint split, uint pixel, uint group, uint group_filter) {
    return ((split * PIXELS + pixel) * G + group) * FILTER_RUNS * (LANES / 4) + group_filter / 4;
}
