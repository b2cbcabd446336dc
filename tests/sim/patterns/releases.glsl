// Invocations that publish their work to others through a memory barrier and an atomic.

// Whether its workgroup is the last of so many to count itself in.
bool is_last(uint counter, uint of) {
    if (t == 0) total = atomicAdd(counts[counter], 1);
    barrier();
    memoryBarrierBuffer();
    return total == of - 1;
}

void counted_in_before_all_have_written() {
    work[i] = x[i];
    memoryBarrierBuffer();
    if (!FAULT) barrier();
    if (is_last(0, 4)) y[t] = work[t];  // error: race
}

void only_the_counting_lane_fences() {
    work[i] = x[i];
    if (!FAULT) groupMemoryBarrier();
    barrier();
    if (t == 0) memoryBarrierBuffer();
    if (is_last(0, 4)) y[t] = work[t];  // error: race
}

void fenced_for_the_workgroup_alone() {
    work[i] = x[i];
    groupMemoryBarrier();
    if (!FAULT) memoryBarrierBuffer();
    barrier();
    if (is_last(0, 4)) y[t] = work[t];  // error: race
}

void one_lane_fences_for_all() {
    work[i] = x[i];
    if (!FAULT || t == 0) memoryBarrierBuffer();
    barrier();
    y[i] = work[i ^ 1];  // error: race
}

void last_but_one_workgroup_sums() {
    work[i] = x[i];
    memoryBarrierBuffer();
    barrier();
    if (is_last(0, FAULT ? 3 : 4)) y[t] = work[t] + work[192 + t];  // error: race
}

void highest_workgroup_taken_for_the_last() {
    if (t != 0) return;
    work[group] = x[group];
    memoryBarrierBuffer();
    if (FAULT) atomicAdd(counts[0], 1);
    if (FAULT ? group < 3 : atomicAdd(counts[0], 1) < 3) return;
    y[0] = work[0];  // error: race
}

void counter_of_another_tile() {
    work[i] = x[i];
    memoryBarrierBuffer();
    barrier();
    if (is_last(FAULT ? group / 2 : group % 2, 2)) y[i] = work[i] + work[i ^ 128];  // error: race
}

void written_after_the_fence() {
    if (!FAULT) work[i] = x[i];
    memoryBarrierBuffer();
    if (FAULT) work[i] = x[i];
    barrier();
    if (is_last(0, 4)) y[t] = work[t];  // error: race
}

void image_behind_a_buffer_fence() {
    imageStore(coherent_canvas, pixel, vec4(x[i]));
    memoryBarrierBuffer();
    if (!FAULT) memoryBarrierImage();
    barrier();
    if (is_last(0, 4)) y[t] = imageLoad(coherent_canvas, pixel % 4).x;  // error: race
}

void published_through_a_cache() {
    if (FAULT) cached[i] = x[i];
    if (!FAULT) work[i] = x[i];
    memoryBarrierBuffer();
    barrier();
    if (is_last(0, 4)) y[t] = work[t];  // error: race
}

void image_read_through_a_cache() {
    imageStore(coherent_canvas, pixel, vec4(x[i]));
    memoryBarrierImage();
    barrier();
    if (!is_last(0, 4)) return;
    if (FAULT) y[t] = imageLoad(canvas, pixel % 4).x;  // error: race
    if (!FAULT) y[t] = imageLoad(coherent_canvas, pixel % 4).x;
}

void atomic_of_a_workgroup_on_a_common_cell() {
    atomicAdd(counts[FAULT ? 0 : group], 1u, gl_ScopeWorkgroup, 0, 0);  // error: race
}

void last_lane_reads_shared_memory() {
    if (t == 0) total = 0;
    barrier();
    tile[t] = x[i];
    if (!FAULT) memoryBarrierShared();
    if (atomicAdd(total, 1) == 63) y[group] = tile[0];  // error: race
}

void unread_atomics_are_no_barrier() {
    tile[t] = x[i];
    memoryBarrierShared();
    atomicAdd(counts[0], 1);
    atomicAdd(counts[0], 1);
    if (!FAULT) barrier();
    y[i] = tile[63 - t];  // error: race
}

void lock_in_shared_memory() {
    if (t == 0) total = 0, flag = 0;
    barrier();
    for (bool done = t > 3; !done;) {
        if (atomicCompSwap(total, 0, 1) != 0) continue;
        memoryBarrierShared();
        flag += x[i];
        memoryBarrierShared();
        atomicExchange(total, 0);
        done = true;
    }
}

void counters_on_two_levels() {
    if (t != 0) return;
    work[group] = x[group];
    memoryBarrierBuffer();
    if (atomicAdd(counts[1 + group / 2], 1) == 0) return;
    memoryBarrierBuffer();
    if (atomicAdd(counts[0], 1) == 0) return;
    memoryBarrierBuffer();
    y[0] = work[0] + work[1] + work[2] + work[3];
}

void every_lane_counts_itself_in() {
    work[i] = x[i];
    uint before = atomicAdd(counts[0], 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
    if (before == 255) y[0] = work[0] + work[100] + work[254];
}

void looking_back_at_the_last_ticket() {
    if (t != 0) return;
    uint ticket = atomicAdd(counts[0], 1);
    work[ticket] = x[ticket];
    memoryBarrierBuffer();
    atomicExchange(counts[1 + ticket], 1);
    if (ticket == 0) return;
    while (atomicAdd(counts[ticket], 0) == 0) {}
    memoryBarrierBuffer();
    y[ticket] = work[ticket - 1];
}

void last_workgroup_resets_the_counter() {
    if (is_last(0, FAULT ? 3 : 4) && t == 0) counts[0] = 0;  // error: race
}

void tickets_counted_before_all_are_drawn() {
    if (t == 0) total = 0;
    barrier();
    tile[atomicAdd(total, 1)] = x[i];
    if (!FAULT) barrier();
    y[i] = total;  // error: race
}

void one_of_many_readers_is_not_released() {
    if (t >= 2) return;
    bool is_late = FAULT && i == 65;
    if (!is_late) y[i] = counts[1];
    memoryBarrierBuffer();
    uint before = atomicAdd(counts[0], 1);
    if (is_late) y[i] = counts[1];
    memoryBarrierBuffer();
    if (before == 7) counts[1] = 1;  // error: race
}
