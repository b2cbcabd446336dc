void neighbour_in_one_subgroup() {
    tile[t] = x[i];
    if (!FAULT) subgroupBarrier();
    y[i] = tile[t ^ 1];  // error: race
}

void subgroup_barrier_across_subgroups() {
    tile[t] = x[i];
    subgroupBarrier();
    if (!FAULT) barrier();
    y[i] = tile[63 - t];  // error: race
}

void memory_barrier_alone() {
    tile[t] = x[i];
    memoryBarrierShared();
    if (!FAULT) barrier();
    y[i] = tile[63 - t];  // error: race
}

void next_pass_overwrites() {
    float sum = 0;
    for (uint pass = 0; pass < 2; pass++) {
        tile[t] = x[i] + pass;  // error: race
        barrier();
        sum += tile[63 - t];
        if (!FAULT) barrier();
    }
    y[i] = sum;
}

void last_reader_overwrites() {
    if (t == 0) flag = 1;
    barrier();
    y[i] = flag;
    if (!FAULT) barrier();
    if (t == 63) flag = 2;  // error: race
}

void first_reader_overwrites_after_its_subgroup() {
    if (t == 0) flag = 1;
    barrier();
    y[i] = flag;
    subgroupBarrier();
    if (!FAULT) barrier();
    if (t == 0) flag = 2;  // error: race
}

void scan_in_place() {
    tile[t] = x[i];
    barrier();
    float left = t > 0 ? tile[t - 1] : 0;
    if (!FAULT) barrier();
    tile[t] += left;  // error: race
    y[i] = tile[t];
}

void two_lanes_write_one_cell() {
    y[FAULT ? i / 2 : i] = x[i];  // error: race
}

void two_workgroups_write_one_cell() {
    if (t == 0) y[FAULT ? 0 : group] = group;  // error: race
}

void all_write_the_same() {
    if (FAULT || t == 0) flag = 3;  // warning: race
    if (!FAULT) barrier();
    y[i] = flag;
}

void increment_without_atomic() {
    if (FAULT) counts[0] += 1;  // error: race
    if (!FAULT) atomicAdd(counts[0], 1);
}

void cleared_without_barrier() {
    if (t == 0) total = 0;
    if (!FAULT) barrier();
    atomicAdd(total, 1);  // error: race
}

void read_before_all_have_added() {
    if (t == 0) total = 0;
    barrier();
    atomicAdd(total, 1);
    if (!FAULT) barrier();
    if (t == 63) y[group] = total;  // error: race
}

void barrier_does_not_order_buffers() {
    work[i] = x[i];
    if (!FAULT) memoryBarrierBuffer();
    barrier();
    y[i] = work[i ^ 1];  // error: race
}

void barrier_does_not_join_workgroups() {
    work[i] = x[i];
    memoryBarrierBuffer();
    barrier();
    y[i] = work[i ^ (FAULT ? 64 : 32)];  // error: race
}

void byte_inside_a_word() {
    words[i] = 0;
    bytes[4 * (FAULT ? i ^ 1 : i) + 2] = uint8_t(1);  // error: race
}

void last_workgroup_sums() {
    if (t != 0) return;
    work[group] = x[group];
    if (!FAULT) memoryBarrierBuffer();
    if (atomicAdd(counts[0], 1) < 3) return;
    memoryBarrierBuffer();
    y[0] = work[0] + work[1] + work[2] + work[3];  // error: race
}

void image_read_while_written() {
    imageStore(canvas, pixel, vec4(x[i]));
    if (!FAULT) memoryBarrierImage();
    barrier();
    y[i] = imageLoad(canvas, pixel ^ ivec2(1, 0)).x;  // error: race
}

void matrix_stored_and_read() {
    coopMatStore(Sums(1.0), wide, gl_SubgroupID * 256, 16, BY_ROWS);
    if (!FAULT) subgroupBarrier();
    y[i] = wide[t * 8];  // error: race
}

void own_cell_needs_no_barrier() {
    tile[t] = x[i];
    tile[t] += 1;
    y[i] = tile[t];
    y[i] *= 2;
}

void neighbouring_bytes() { bytes[i] = uint8_t(i); }

void two_buffers_need_one_barrier() {
    float sum = 0;
    for (uint pass = 0; pass < 4; pass++) {
        wide[pass % 2 * 64 + t] = x[i] + pass;
        barrier();
        sum += wide[pass % 2 * 64 + 63 - t];
    }
    y[i] = sum;
}

void tree_reduction() {
    tile[t] = x[i];
    for (uint step = 32; step > 0; step /= 2) {
        barrier();
        if (t < step) tile[t] += tile[t + step];
    }
    if (t == 0) y[group] = tile[0];
}

void float_add_by_compare_and_swap() {
    if (t > 3) return;
    uint seen = counts[t % 2], guess;
    do {
        guess = seen;
        seen = atomicCompSwap(counts[t % 2], guess, floatBitsToUint(uintBitsToFloat(guess) + x[i]));
    } while (seen != guess);
}

void appending_through_a_counter() {
    if (x[i] > 0) y[atomicAdd(counts[0], 1)] = x[i];
}

void halves_read_and_write_apart() {
    tile[t] = x[i];
    barrier();
    if (t < 32) tile[t] = tile[t + 32];
    barrier();
    y[i] = tile[t % 32];
}

void loop_writes_again_before_the_next_barrier() {
    for (uint n = 0; n < 2; n++) {
        tile[t] = x[i] + n;  // error: race
        barrier();
        y[i] = tile[63 - t];
        if (!FAULT || zero == 1) barrier();
    }
}

void neighbour_reads_what_is_changed_in_place() {
    if (i < 8) y[i] = counts[i];
    if (i >= 64 && i < 72 && FAULT) counts[i - 64] += 1;  // error: race
    if (i < 8 && !FAULT) counts[i] += 1;
}
