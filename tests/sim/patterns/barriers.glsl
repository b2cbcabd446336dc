void return_before_barrier() {
    if (FAULT && i >= 250) return;
    barrier();  // error: barrier
}

void barrier_in_a_branch() {
    if (FAULT ? t < 32 : group < 2) barrier();  // error: barrier
}

void barrier_in_an_uneven_loop() {
    for (uint column = FAULT ? t : 0; column < 100; column += 64) barrier();  // error: barrier
}

float wait_and(float value) {
    barrier();  // error: barrier
    return value;
}

void barrier_in_a_call() {
    if (!FAULT || x[i] > 5) y[i] = wait_and(x[i]);
}

void matrix_in_a_branch() {
    if (t < (FAULT ? 16 : 32)) coopMatStore(Sums(1.0), wide, 0, 16, BY_ROWS);  // error: barrier
}

void whole_workgroup_returns() {
    if (group == 1) return;
    tile[t] = x[i];
    barrier();
    y[i] = tile[63 - t];
}

void barrier_after_uneven_loops() {
    tile[t] = 0;
    for (uint n = 0; n < t; n++) {
        if (n % 3 == 0) continue;
        if (n > 20) break;
        tile[t] += 1;
    }
    barrier();
    y[i] = tile[63 - t];
}

void workgroups_loop_unequally() {
    for (uint n = 0; n < group; n++) barrier();
}

void subgroup_barrier_in_one_subgroup() {
    if (gl_SubgroupID != 0) return;
    tile[t] = x[i];
    subgroupBarrier();
    y[i] = tile[31 - t];
}

void barrier_in_different_passes() {
    for (uint pass = 0; pass < 2; pass++)
        if (pass == (FAULT ? t % 2 : 0)) barrier();  // error: barrier
}
