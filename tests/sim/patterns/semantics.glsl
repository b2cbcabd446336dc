// The parts of Vulkan's memory model, one at a time. Mostly, the first to draw a ticket writes for the rest.

bool draws_first() { return atomicAdd(counts[7], 1) == 0; }

void raise(uint cell) { atomicStore(counts[cell], 1u, gl_ScopeDevice, BUFFERS, gl_SemanticsRelease); }

void await(uint cell) {
    while (atomicLoad(counts[cell], gl_ScopeDevice, BUFFERS, gl_SemanticsAcquire) == 0) {}
}

void reader_does_not_acquire() {
    if (t != 0) return;
    if (draws_first()) {
        work[0] = 1;
        raise(0);
        return;
    }
    while (atomicLoad(counts[0], gl_ScopeDevice, 0, 0) == 0) {}
    if (!FAULT) memoryBarrier(gl_ScopeDevice, BUFFERS, gl_SemanticsAcquire);
    y[group] = work[0];  // error: race
}

void writer_acquires_in_the_place_of_releasing() {
    if (t != 0) return;
    if (draws_first()) {
        work[0] = 1;
        if (FAULT) memoryBarrier(gl_ScopeDevice, BUFFERS, gl_SemanticsAcquire);
        if (!FAULT) memoryBarrier(gl_ScopeDevice, BUFFERS, gl_SemanticsRelease);
        atomicStore(counts[0], 1u, gl_ScopeDevice, 0, 0);
        return;
    }
    await(0);
    y[group] = work[0];  // error: race
}

void release_of_another_storage_class() {
    if (t != 0) return;
    if (draws_first()) {
        work[0] = 1;
        if (!FAULT) raise(0);
        if (FAULT) atomicStore(counts[0], 1u, gl_ScopeDevice, gl_StorageSemanticsShared, gl_SemanticsRelease);
        return;
    }
    await(0);
    y[group] = work[0];  // error: race
}

void acquire_of_too_narrow_a_scope() {
    if (t != 0) return;
    if (draws_first()) {
        work[0] = 1;
        raise(0);
        return;
    }
    while (atomicLoad(counts[0], gl_ScopeDevice, 0, 0) == 0) {}
    if (FAULT) groupMemoryBarrier();
    if (!FAULT) memoryBarrierBuffer();
    y[group] = work[0];  // error: race
}

void release_on_another_cell() {
    if (t != 0) return;
    if (draws_first()) {
        work[0] = 1;
        raise(FAULT ? 1 : 0);
        atomicOr(counts[0], 1);
        return;
    }
    await(0);
    y[group] = work[0];  // error: race
}

void store_ends_a_release_sequence() {
    if (t != 0) return;
    uint ticket = atomicAdd(counts[7], 1);
    if (ticket == 0) {
        work[0] = 1;
        raise(0);
    } else if (ticket == 1) {
        while (atomicLoad(counts[0], gl_ScopeDevice, 0, 0) == 0) {}
        if (FAULT) atomicStore(counts[0], 2u, gl_ScopeDevice, 0, 0);
        if (!FAULT) atomicAdd(counts[0], 1);
    } else {
        while (atomicLoad(counts[0], gl_ScopeDevice, 0, 0) != 2) {}
        await(0);
        y[group] = work[0];  // error: race
    }
}

void knowledge_passes_along_a_chain() {
    if (t != 0) return;
    uint ticket = atomicAdd(counts[7], 1);
    if (ticket == 0) work[0] = 1;
    if (ticket > 0) await(ticket - 1);
    raise(ticket);
    if (ticket == 3) y[0] = work[0];
}

void acquire_passed_on_by_a_barrier_for_shared_memory() {
    if (t == 0 && draws_first()) {
        work[0] = 1;
        raise(0);
    }
    if (t == 63) await(0);
    barrier();
    if (!FAULT) controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BUFFERS, gl_SemanticsAcquireRelease);
    y[i] = work[0];  // error: race
}

void acquire_passed_on_by_a_broadcast() {
    if (t == 0 && draws_first()) {
        work[0] = 1;
        raise(0);
    }
    if (t < 32) return;
    if (t == 32) await(0);
    uint own = subgroupBroadcastFirst(i);
    if (!FAULT) subgroupBarrier();
    y[i] = work[0] + own;  // error: race
}

void available_only_to_the_workgroup() {
    if (t != 0) return;
    if (draws_first()) {
        if (FAULT) nearby[0] = 1;
        if (!FAULT) work[0] = 1;
        raise(0);
        return;
    }
    await(0);
    y[group] = work[0];  // error: race
}

void barrier_without_semantics() {
    tile[t] = x[i];
    if (FAULT) controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0);
    if (!FAULT) barrier();
    y[i] = tile[63 - t];  // error: race
}

void barrier_that_only_releases() {
    tile[t] = x[i];
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsRelease);
    if (!FAULT) memoryBarrier(gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquire);
    y[i] = tile[63 - t];  // error: race
}

void barrier_with_the_semantics_of_buffers() {
    work[i] = x[i];
    if (FAULT) controlBarrier(gl_ScopeWorkgroup, gl_ScopeSubgroup, BUFFERS, gl_SemanticsAcquireRelease);
    if (!FAULT) controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BUFFERS, gl_SemanticsAcquireRelease);
    y[i] = work[i ^ 32];  // error: race
}

void restricted_variable_has_an_alias() {
    if (i < 128) work[i] = 1;
    if (FAULT == i < 128) unshared[i] = 2;  // error: undefined
}

void set_both(restrict Floats first, restrict Floats second) {
    first.at[i] = 1;
    second.at[FAULT ? i : i + 128] = 2;  // error: undefined
}

void restricted_parameters_reach_one_cell() {
    if (i < 128) set_both(Floats(y_address), Floats(y_address));
}

void restricted_locals_reach_one_cell() {
    if (i >= 128) return;
    restrict Floats first = Floats(y_address), second = Floats(y_address);
    first.at[i] = 1;
    second.at[FAULT ? i : i + 128] = 2;  // error: undefined
}

void copy(restrict Floats source, restrict Floats target) { target.at[i] = source.at[i]; }

void restricted_parameters_change_places_between_calls() {
    if (i >= 128) return;
    Floats low = Floats(y_address), high = Floats(y_address + uvec2(512, 0));
    low.at[i] = 1;
    copy(low, high);
    copy(high, low);
    for (uint n = 0; n < 2; n++) copy(n == 0 ? low : high, n == 0 ? high : low);
}

void atomics_of_a_subgroups_scope() {
    if (t == 0) total = 0;
    barrier();
    if (FAULT || t < 32) atomicAdd(total, 1u, gl_ScopeSubgroup, 0, 0);  // error: race
}

void release_of_a_subgroups_scope() {
    if (t == 0) total = 0;
    barrier();
    const int SHARED = gl_StorageSemanticsShared;
    if (t == 0) atomicStore(total, 1u, gl_ScopeSubgroup, SHARED, gl_SemanticsRelease);
    if (t == (FAULT ? 32 : 31))
        while (atomicLoad(total, gl_ScopeWorkgroup, SHARED, gl_SemanticsAcquire) == 0) {}  // error: race
}

void fences_of_a_subgroups_scope() {
    if (t == 0) total = 0;
    barrier();
    if (t == 0) {
        flag = 1;
        subgroupMemoryBarrierShared();
        atomicExchange(total, 1);
    } else if (t == (FAULT ? 32 : 31)) {
        while (atomicOr(total, 0) == 0) {}
        subgroupMemoryBarrierShared();
        y[i] = flag;  // error: race
    }
}
