// How the place of a maximum is written.

SIZE(24, INDEX_BY_TAP);  // or by pixel
SIZE(25, IMAGE_STEP);    // what an image, a channel and a pixel or tap add to an index
SIZE(26, CHANNEL_STEP);
SIZE(27, PLACE_STEP);

uint index_of(uint image, uint channel, uint place) {
    return image * IMAGE_STEP + channel * CHANNEL_STEP + place * PLACE_STEP;
}
