// `nonprivate` accesses, which a barrier or an atomic must make available and visible, each in its turn.

const int FLUSH = gl_SemanticsRelease | gl_SemanticsMakeAvailable;
const int REFRESH = gl_SemanticsAcquire | gl_SemanticsMakeVisible;

void flush() { memoryBarrier(gl_ScopeDevice, BUFFERS, FLUSH); }

void refresh() { memoryBarrier(gl_ScopeDevice, BUFFERS, REFRESH); }

// Whether it is the first to come. The others return when that one has raised the flag.
bool leads() {
    if (atomicAdd(counts[7], 1) == 0) return true;
    while (atomicLoad(counts[0], gl_ScopeDevice, BUFFERS, gl_SemanticsAcquire) == 0) {}
    return false;
}

void let_others_go() { atomicStore(counts[0], 1u, gl_ScopeDevice, BUFFERS, gl_SemanticsRelease); }

void written_after_the_flush() {
    if (t != 0) return;
    if (leads()) {
        unflushed[0] = 1;
        flush();
        unflushed[1] = 2;
        if (!FAULT) flush();
        let_others_go();
        return;
    }
    refresh();
    y[group] = unflushed[0];
    y[group] += unflushed[1];  // error: race
}

void flushed_after_the_release() {
    if (t != 0) return;
    if (leads()) {
        unflushed[0] = 1;
        if (!FAULT) flush();
        let_others_go();
        flush();
        return;
    }
    y[group] = work[0];  // error: race
}

void refreshed_before_the_acquire() {
    if (t != 0) return;
    refresh();
    if (leads()) {
        work[0] = 1;
        let_others_go();
        return;
    }
    if (!FAULT) refresh();
    y[group] = unflushed[0];  // error: race
}

void flushed_for_another_storage_class() {
    if (t != 0) return;
    if (leads()) {
        unflushed[0] = 1;
        if (FAULT) memoryBarrier(gl_ScopeDevice, gl_StorageSemanticsImage, FLUSH);
        if (!FAULT) flush();
        let_others_go();
        return;
    }
    y[group] = work[0];  // error: race
}

void atomics_flush_and_refresh() {
    if (t != 0) return;
    unflushed[group] = 1;
    if (atomicAdd(counts[0], 1u, gl_ScopeDevice, BUFFERS,
                  gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible) == 3)
        y[0] = unflushed[0] + unflushed[1] + unflushed[2] + unflushed[3];
}

void one_lane_flushes_and_refreshes_for_all() {
    nearby[i] = x[i];
    if (FAULT && t == 0) flush();
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BUFFERS, gl_SemanticsAcquireRelease);
    if (t == 0) {
        if (!FAULT) flush();
        total = atomicAdd(counts[0], 1u, gl_ScopeDevice, BUFFERS, gl_SemanticsAcquireRelease);
        refresh();
    }
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BUFFERS | gl_StorageSemanticsShared,
                   gl_SemanticsAcquireRelease);
    if (total == 3) y[t] = nearby[t];  // error: race
}

void one_lane_flushes_what_never_reached_its_workgroup() {
    if (FAULT) unflushed[i] = x[i];
    if (!FAULT) nearby[i] = x[i];
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BUFFERS, gl_SemanticsAcquireRelease);
    if (t != 0) return;
    flush();
    if (atomicAdd(counts[0], 1u, gl_ScopeDevice, BUFFERS, gl_SemanticsAcquireRelease) < 3) return;
    y[0] = work[(group ^ 1) * 64 + 1];  // error: race
}

void overwriting_needs_no_refresh() {
    if (t != 0) return;
    uint ticket = atomicAdd(counts[7], 1);
    while (atomicLoad(counts[0], gl_ScopeDevice, BUFFERS, gl_SemanticsAcquire) != ticket) {}
    unflushed[0] = ticket;  // error: race
    if (!FAULT) flush();
    atomicAdd(counts[0], 1u, gl_ScopeDevice, BUFFERS, gl_SemanticsRelease);
}

void sum_of_atomics_read_through_a_cache() {
    if (t != 0) return;
    atomicAdd(counts[1], group);
    if (atomicAdd(counts[0], 1u, gl_ScopeDevice, BUFFERS, gl_SemanticsAcquireRelease) < 3) return;
    y[0] = FAULT ? cached_counts[1] : counts[1];  // error: race
}
