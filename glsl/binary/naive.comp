#version 460
// A binary operation, one output to an invocation.

#include "common/prelude.glsl"
#include "binary/broadcast.glsl"

void main() {
    if (invocation_number() < COUNT) compute_one(invocation_number());
}
