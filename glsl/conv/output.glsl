// Where a sum goes in y. A conv that is a step of a transposed one scatters its outputs: position p of phase
// f goes to p * Y_STRIDE + Y_START + f, and a group's filters are [phase][channel].

layout(constant_id = 99) const bool SCATTERS = false;

SIZE(45, Y_W);
SIZE(46, Y_H);
SIZE(47, Y_D);
SIZE(48, Y_STRIDE_W);
SIZE(49, Y_STRIDE_H);
SIZE(50, Y_STRIDE_D);
SIZE(51, Y_START_W);
SIZE(52, Y_START_H);
SIZE(53, Y_START_D);
SIZE(54, PHASES_W);
SIZE(55, PHASES_H);
SIZE(56, PHASES_D);

const uint NOWHERE = ~0u;

uint Y_GROUP_CHANNELS = !SCATTERS ? GROUP_FILTERS : GROUP_FILTERS / (PHASES_W * PHASES_H * PHASES_D);
uint Y_CHANNELS = !SCATTERS ? K : G * Y_GROUP_CHANNELS;

struct Destination {
    uint channel;
    uvec3 phase;
};

Destination destination_of(uint filter_number) {
    if (!SCATTERS) return Destination(filter_number, uvec3(0));
    uint group = filter_number, channel = peel(group, Y_GROUP_CHANNELS);
    uvec3 phase = peel(group, uvec3(PHASES_W, PHASES_H, PHASES_D));
    return Destination(group * Y_GROUP_CHANNELS + channel, phase);
}

// The pixel counts through the whole batch. A scattered sum may fall outside y, and then goes NOWHERE.
uint output_offset(uint pixel, uint filter_number) {
    uint image = pixel;
    if (!SCATTERS) {
        if (CHANNELS_FIRST == 0) return pixel * K + filter_number;
        uint image_pixel = peel(image, OUTPUT_PIXELS);
        return element(image, image_pixel, filter_number, OUTPUT_PIXELS, K);
    }
    Destination destination = destination_of(filter_number);
    uvec3 at = peel(image, OUTPUT_SIZE) * uvec3(Y_STRIDE_W, Y_STRIDE_H, Y_STRIDE_D) +
               uvec3(Y_START_W, Y_START_H, Y_START_D) + destination.phase;
    if (any(greaterThanEqual(at, uvec3(Y_W, Y_H, Y_D)))) return NOWHERE;
    return element(image, (at.z * Y_H + at.y) * Y_W + at.x, destination.channel, Y_W * Y_H * Y_D, Y_CHANNELS);
}

bool is_in_output(uint offset) { return !SCATTERS || offset != NOWHERE; }
