#version 460
// A transposed conv, one output to an invocation, over the products from BEGIN to END.

#include "common/prelude.glsl"
#include "transposed/sum.glsl"

layout(buffer_reference, buffer_reference_align = SUM_BYTES) restrict buffer Sums { Sum at[]; };

SIZE(40, BEGIN);
SIZE(41, END);

void main() {
    uint offset = invocation_number();
    if (offset >= PIXELS * K) return;
    Sum sum = add_products(BEGIN == 0 ? Sum(0) : Sums(uvec2(partial)).at[offset], offset, BEGIN, END);
    if (END < PRODUCTS) {
        Sums(uvec2(partial)).at[offset] = sum;
    } else {
        write_sum(offset, sum);
    }
}
