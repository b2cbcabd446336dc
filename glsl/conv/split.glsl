// A sum may be split among workgroups. Each then leaves its part in `partial`, as
// [split][pixel][group][filter, padded to whole LANES], and finish.comp adds the parts in order.

#include "conv/epilogue.glsl"

SIZE(37, SPLITS);

uint FILTER_RUNS = ceil_div(GROUP_FILTERS, LANES);  // in one group
bool WHOLE_RUNS = GROUP_FILTERS % LANES == 0;

uint partial_quad(uint split, uint pixel, uint group, uint group_filter) {
    return ((split * PIXELS + pixel) * G + group) * FILTER_RUNS * (LANES / 4) + group_filter / 4;
}

Filters group_filters_at(uint group, uint group_filter) {
    return filters_at(group * GROUP_FILTERS + group_filter, int(GROUP_FILTERS - group_filter), WHOLE_RUNS);
}
