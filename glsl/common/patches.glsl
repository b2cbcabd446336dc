// Patches of outputs whose windows overlap. Along an axis, a patch's outputs are one dilation apart, so
// that tap t of its output i reads cell i * stride + t of one common run of inputs.

// How many patches of that many outputs cover each axis.
uvec3 patch_counts(uvec3 outputs) {
    uvec3 span = outputs * DILATION;
    return mix((OUTPUT_SIZE + span - 1) / span * min(DILATION, OUTPUT_SIZE), OUTPUT_SIZE,
               equal(outputs, uvec3(1)));
}

// The position of a patch's first output, from its number along each axis.
uvec3 corner_of(uvec3 number, uvec3 outputs) {
    uvec3 phases = min(DILATION, OUTPUT_SIZE);
    if (DILATION == uvec3(1)) return number * outputs;
    return mix(number / phases * outputs * DILATION + number % phases, number, equal(outputs, uvec3(1)));
}

// Takes a patch off a row-major offset, and gives its corner.
uvec3 peel_patch(inout uint offset, uvec3 outputs) {
    return corner_of(peel(offset, patch_counts(outputs)), outputs);
}
