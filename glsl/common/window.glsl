// The sliding window of conv and the pools. Vectors are (width, height, depth).
//
// Positions are unsigned: one in the padding before the input wraps around, so that one comparison
// finds it outside.

SIZE(0, N);
SIZE(1, C);
SIZE(2, W);
SIZE(3, H);
SIZE(4, D);
SIZE(5, OW);
SIZE(6, OH);
SIZE(7, OD);
SIZE(8, KW);
SIZE(9, KH);
SIZE(10, KD);
SIZE(11, STRIDE_W);
SIZE(12, STRIDE_H);
SIZE(13, STRIDE_D);
SIZE(14, DILATION_W);
SIZE(15, DILATION_H);
SIZE(16, DILATION_D);
SIZE(17, PAD_W);
SIZE(18, PAD_H);
SIZE(19, PAD_D);
SIZE(20, CHANNELS_FIRST);

uvec3 INPUT_SIZE = uvec3(W, H, D);
uvec3 OUTPUT_SIZE = uvec3(OW, OH, OD);
uvec3 WINDOW = uvec3(KW, KH, KD);
uvec3 STRIDE = uvec3(STRIDE_W, STRIDE_H, STRIDE_D);
uvec3 DILATION = uvec3(DILATION_W, DILATION_H, DILATION_D);
uvec3 PAD = uvec3(PAD_W, PAD_H, PAD_D);
uint INPUT_PIXELS = W * H * D;
uint OUTPUT_PIXELS = OW * OH * OD;
uint TAPS = KW * KH * KD;

uvec3 peel(inout uint offset, uvec3 size) {
    uint w = peel(offset, size.x), h = peel(offset, size.y), d = peel(offset, size.z);
    return uvec3(w, h, d);
}

uvec3 tap_coordinates(uint tap) {
    uint w = peel(tap, KW), h = peel(tap, KH);
    return uvec3(w, h, tap);
}

// Where the first tap of an output's window lies.
uvec3 window_origin(uvec3 output_position) { return output_position * STRIDE - PAD; }

bool inside(uvec3 position) { return all(lessThan(position, INPUT_SIZE)); }

uint input_pixel(uvec3 position) { return (position.z * H + position.y) * W + position.x; }

uint output_pixel(uvec3 position) { return (position.z * OH + position.y) * OW + position.x; }

// How many taps of the window at `origin` lie before `edge`.
uvec3 taps_before(uvec3 origin, uvec3 edge) {
    uvec3 distance = uvec3(max(ivec3(edge - origin), 0));
    return min(DILATION == uvec3(1) ? distance : (distance + DILATION - 1) / DILATION, WINDOW);
}

// The offset of an element in a tensor of the case's layout.
uint element(uint image, uint pixel, uint channel, uint pixels, uint channels) {
    return CHANNELS_FIRST == 1 ? (image * channels + channel) * pixels + pixel
                               : (image * pixels + pixel) * channels + channel;
}

struct Place {
    uint image;
    uvec3 position;
    uint channel;
};

// The other way round, for an output.
Place output_place(uint offset, uint channels) {
    Place place;
    if (CHANNELS_FIRST == 0) place.channel = peel(offset, channels);
    place.position = peel(offset, OUTPUT_SIZE);
    if (CHANNELS_FIRST == 1) place.channel = peel(offset, channels);
    place.image = offset;
    return place;
}
