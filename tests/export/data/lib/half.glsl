#include "../parts/factor.glsl"

float halved(float value) { return value * FACTOR; }
