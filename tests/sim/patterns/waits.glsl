// Invocations that wait for one another.

void lock_for_all_workgroups() {
    if (t % 32 != 0) return;
    while (atomicCompSwap(counts[0], 0, 1) != 0) {}
    memoryBarrierBuffer();
    entries[1] += 1;  // error: race
    if (!FAULT) memoryBarrierBuffer();
    else groupMemoryBarrier();
    atomicStore(counts[0], 0u, gl_ScopeDevice, 0, 0);
}

void lane_waits_for_its_neighbour() {
    if (t == 0) total = 0;
    barrier();
    while (t == 0 && atomicOr(total, 0) == 0) {}  // error: race
    if (t == (FAULT ? 1 : 32)) atomicOr(total, 1);
}

void fence_before_the_lock_is_taken() {
    if (t != 0) return;
    do memoryBarrierBuffer();
    while (atomicCompSwap(counts[0], 0, 1) != 0);
    if (!FAULT) memoryBarrierBuffer();
    entries[1] += 1;  // error: race
    memoryBarrierBuffer();
    atomicExchange(counts[0], 0);
}

void lock_is_never_given_back() {
    if (t != 0) return;
    while (atomicCompSwap(counts[0], 0, 1) != 0) {}  // error: undefined
    if (!FAULT) atomicExchange(counts[0], 0);
}

void tickets_are_served_in_turn() {
    if (t % 32 != 0) return;
    uint ticket = atomicAdd(counts[0], 1);
    while (atomicLoad(counts[1], gl_ScopeDevice, BUFFERS, gl_SemanticsAcquire) != ticket) {}
    counts[2] += 1;
    atomicStore(counts[1], ticket + 1, gl_ScopeDevice, BUFFERS, gl_SemanticsRelease);
}

void first_lane_waits_for_the_last() {
    if (t == 0) total = 0;
    barrier();
    uint spins = 0;
    while (t == 0 && atomicOr(total, 0) == 0) spins++;  // error: undefined
    if (FAULT) barrier();
    if (t == 63) atomicOr(total, 1);
}

void barrier_for_the_whole_grid() {
    if (t != 0) return;
    atomicAdd(counts[0], 1);
    while (atomicOr(counts[0], 0) < (FAULT ? 4 : 1)) {}  // error: race
}

bool is_raised() { return atomicOr(counts[0], 0) != 0; }

void waits_through_a_function() {
    if (!FAULT && t == 63) atomicOr(counts[0], 1);
    while (!is_raised()) {}  // error: undefined
}

void whole_workgroup_polls() {
    if (!FAULT && t == 0) atomicOr(counts[0], 1);
    for (bool done = false; !done;) {  // error: undefined
        if (t == 0) total = atomicOr(counts[0], 0);
        barrier();
        done = total != 0;
        barrier();
    }
}

void wait_that_gives_up() {
    uint tries = 0;
    while (t == 0 && tries < 2000 && atomicOr(counts[0], 0) == 0) tries++;
}

void idle_lanes_wait_for_a_busy_one() {
    uint left = t % 32 == 5 ? 1000 : 0;
    while (subgroupAny(left > 0)) left -= min(left, 1);
}

void one_lane_counts_for_a_waiting_workgroup() {
    if (t == 0) total = 0;
    barrier();
    for (uint passes = 0; total == 0;) {
        barrier();
        if (t == 7 && ++passes == 1000) total = 1;
        barrier();
    }
}

void probing_a_full_table() {
    if (i > (FAULT ? 7 : 6)) return;
    uint slot = i * 3 % 7;
    while (atomicCompSwap(counts[slot], 0, i + 1) != 0) slot = (slot + 1) % 7;  // error: undefined
}

void polling_a_circle_of_flags() {
    if (t != 0) return;
    if (atomicAdd(counts[7], 1) == 0) atomicExchange(counts[2], 1);
    for (uint pass = 0; pass < 3; pass++)
        for (uint n = 0; atomicOr(counts[n], 0) == 0; n = (n + 1) % 3) {}
}
