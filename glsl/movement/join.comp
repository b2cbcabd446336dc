#version 460
// Joins the rows of up to 12 tensors into some columns of y. All sizes count pieces, one to an invocation.

#include "common/prelude.glsl"

layout(push_constant) uniform Arguments {
    Buffer x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, y;
    uint first_workgroup;
};

layout(constant_id = 66) const uint BYTES_EACH = 4;

SIZE(0, WIDTH_0);
SIZE(1, WIDTH_1);
SIZE(2, WIDTH_2);
SIZE(3, WIDTH_3);
SIZE(4, WIDTH_4);
SIZE(5, WIDTH_5);
SIZE(6, WIDTH_6);
SIZE(7, WIDTH_7);
SIZE(8, WIDTH_8);
SIZE(9, WIDTH_9);
SIZE(10, WIDTH_10);
SIZE(11, WIDTH_11);
SIZE(12, ROWS);
SIZE(13, COLUMNS);  // the sum of the widths
SIZE(14, FIRST_COLUMN);
SIZE(15, Y_WIDTH);

void main() {
    uint row = invocation_number(), column = peel(row, COLUMNS), begin = 0;
    if (row >= ROWS) return;
    uvec2 sources[] = {uvec2(x0), uvec2(x1), uvec2(x2), uvec2(x3), uvec2(x4),  uvec2(x5),
                       uvec2(x6), uvec2(x7), uvec2(x8), uvec2(x9), uvec2(x10), uvec2(x11)};
    uint widths[] = {WIDTH_0, WIDTH_1, WIDTH_2, WIDTH_3, WIDTH_4,  WIDTH_5,
                     WIDTH_6, WIDTH_7, WIDTH_8, WIDTH_9, WIDTH_10, WIDTH_11};
    uvec2 source = sources[0];
    uint index = 0;
    UNROLLED(place, widths.length()) {
        if (widths[place] > 0 && column >= begin)
            source = sources[place], index = row * widths[place] + column - begin;
        begin += widths[place];
    }
    store_piece(y, row * Y_WIDTH + FIRST_COLUMN + column, BYTES_EACH,
                load_piece(Buffer(source), index, BYTES_EACH));
}
