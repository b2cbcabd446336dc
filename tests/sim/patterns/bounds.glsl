void write_past_the_end() {
    y[i + uint(FAULT)] = 1;  // error: bounds
}

void write_before_the_start() {
    y[int(i) - int(FAULT)] = 1;  // error: bounds
}

void stray_read_is_stored() {
    y[i] = x[i + uint(FAULT)];  // error: bounds
}

void stray_read_times_zero() {
    y[i] = 0 * x[i + uint(FAULT)];  // error: bounds
}

void stray_read_decides() {
    float value = x[i + uint(FAULT)];  // error: bounds
    if (value > 0) y[i] = 1;
}

void stray_read_through_shared_memory() {
    tile[t] = x[i + uint(FAULT)];  // error: bounds
    barrier();
    y[i] = tile[63 - t];
}

void stray_read_is_dropped() {
    float next = x[FAULT ? i + 1 : min(i + 1, 255)];  // warning: bounds
    y[i] = i < 255 ? next : 0;
}

void stray_vector() {
    y[i] = quads[i / 4 + uint(FAULT)].w;  // error: bounds
}

void shared_overrun() {
    tile[t + uint(FAULT)] = 1;  // error: bounds
}

void shared_read_outside_is_dropped() {
    tile[t] = 1;
    barrier();
    float next = tile[FAULT ? t + 1 : t];  // error: bounds
    y[i] = t < 63 ? next : 0;
}

void row_runs_into_the_next() {
    if (t < 8 + uint(FAULT)) grid[0][t] = 1;  // error: bounds
}

void private_overrun() {
    float own[4];
    for (uint n = 0; n < 4 + uint(FAULT); n++) own[n] = n;  // error: bounds
    y[i] = own[t % 4];
}

void private_read_by_lane() {
    float own[4] = {1, 2, 3, 4};
    y[i] = own[t % (FAULT ? 5 : 4)];  // error: bounds
}

void before_a_runtime_array() {
    if (i == 0) entries[int(zero) - int(FAULT)] = 1;  // error: bounds
}

void atomic_outside() {
    atomicAdd(counts[t % (FAULT ? 9 : 8)], 1);  // error: bounds
}

void address_outside() {
    Floats(y_address).at[i + uint(FAULT)] = 1;  // error: bounds
}

void null_address() {
    Floats(FAULT ? uvec2(0) : y_address).at[i] = 1;  // error: bounds
}

void misaligned_address() {
    if (i == 0) Vectors(y_address + uvec2(FAULT ? 4 : 16, 0)).at[0] = vec4(1);  // error: bounds
}

void fetch_outside_an_image() {
    y[i] = texelFetch(picture, pixel + int(FAULT), 0).x;  // error: bounds
}

void matrix_outside() {
    if (t < 32) coopMatStore(Sums(1.0), wide, FAULT ? 272 : 256, 16, BY_ROWS);  // error: bounds
}

void matrix_stride_is_misaligned() {
    if (t < 32) coopMatStore(Sums(1.0), wide, 0, FAULT ? 17 : 20, BY_ROWS);  // error: bounds
}

void guarded_by_a_branch() { y[i] = i + 1 < 256 && x[i + 1] > 0 ? 1 : 0; }

void index_wraps_and_comes_back() { y[i] = x[i - 300 + (zero + 300)]; }

void last_word_holds_one_byte() { y[i] = five[t % 5 / 4] >> t % 5 % 4 * 8 & 255; }

void store_outside_an_image_is_dropped() { imageStore(canvas, pixel + 4, vec4(1)); }

void sampling_the_border() { y[i] = textureLod(picture, (vec2(pixel) - 1.5) / 16, 0).x; }

void fetch_outside_is_dropped() {
    float next = texelFetch(picture, pixel + ivec2(1, 0), 0).x;
    y[i] = pixel.x < 15 ? next : 0;
}

void descriptor_past_the_array() {
    y[i] = copies[FAULT ? group : group / 2].at[i];  // error: bounds
}
