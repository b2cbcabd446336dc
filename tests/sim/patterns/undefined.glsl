void shift_by_the_width() {
    words[i] = 1u << (FAULT ? t : t % 32);  // error: undefined
}

void division_by_zero() {
    words[i] = 100 / (t + uint(!FAULT));  // error: undefined
}

void remainder_of_a_negative() {
    y[i] = (int(t) - int(FAULT)) % 3;  // error: undefined
}

void power_of_a_negative() {
    y[i] = pow(FAULT ? x[i] : abs(x[i]), 2);  // error: undefined
}

void root_of_a_negative() {
    y[i] = sqrt(FAULT ? x[i] : abs(x[i]));  // error: undefined
}

void negative_to_unsigned() {
    words[i] = FAULT ? uint(x[i]) : uint(int(x[i]));  // error: undefined
}

void inverted_clamp() {
    y[i] = clamp(x[i], 0, FAULT ? -1 : 1);  // error: undefined
}

void field_leaves_the_word() {
    words[i] = bitfieldExtract(i, int(t % 32), FAULT ? 8 : 1);  // error: undefined
}

void shuffle_from_past_the_subgroup() {
    float next = subgroupShuffleDown(x[i], 1);  // error: undefined
    y[i] = FAULT || gl_SubgroupInvocationID < 31 ? next : 0;
}

void broadcast_from_an_idle_lane() {
    if (t % 32 >= uint(FAULT)) y[i] = subgroupBroadcast(x[i], 0);  // error: undefined
}

void unsigned_counter_never_drops_below_zero() {
    float sum = 0;
    if (FAULT)
        for (uint n = 3; n >= 0; n--) sum += 1;  // error: undefined
    y[i] = sum;
}

void stride_of_zero() {
    float sum = 0;
    for (uint n = t; n < 256; n += FAULT ? zero : 64) sum += x[n];  // error: undefined
    y[i] = sum;
}

void continue_skips_the_increment() {
    uint n = 0, skipped = 0;
    while (n < 8) {  // error: undefined
        if (FAULT && n == t) {
            skipped++;
            continue;
        }
        n++;
    }
    y[i] = skipped;
}

void waits_for_an_input_to_change() {
    y[i] = 0;
    while (FAULT && x[i] > 0) y[i] += 1;  // error: undefined
}

void undefined_result_is_selected_away() {
    float root = sqrt(x[i]);
    uint share = 100 / t;
    y[i] = (x[i] >= 0 ? root : 0) + (t > 0 ? share : 0);
}

void float_division_by_zero_is_infinite() { y[i] = 1 / x[i]; }

void integers_wrap() { words[i] = uint(int(i) * 0x7fffffff) + 0xffffffffu; }

void long_loop_ends_by_another_counter() {
    uint idle = 0;
    for (uint n = 0; idle == 0; n++)
        if (n == 300) idle = 1;
    y[i] = idle;
}

void long_loop_ends_by_a_break() {
    for (uint n = 0;; n++)
        if (n > 300) break;
}

void exponent_past_the_type() {
    y[i] = ldexp(0.0, int(t) + (FAULT ? 66 : 65));  // error: undefined
}

void broadcast_from_a_lane_of_its_own_choice() {
    if (FAULT) y[i] = subgroupBroadcast(x[i], t % 2);  // error: undefined
    if (!FAULT) y[i] = subgroupShuffle(x[i], t % 2) + subgroupBroadcast(x[i], gl_SubgroupID);
}

void quad_disagrees_on_its_source() {
    y[i] = subgroupQuadBroadcast(x[i], (FAULT ? t : t / 4) % 4);  // error: undefined
}

void matrix_starts_elsewhere_for_each_lane() {
    Sums sums;
    coopMatLoad(sums, x, FAULT ? t % 2 * 4 : 0, 8, BY_ROWS);  // error: undefined
    y[i] = sums[0];
}

void descriptor_chosen_by_the_lane() {
    if (FAULT) y[i] = copies[t % 2].at[i];  // error: undefined
    if (!FAULT) y[i] = copies[nonuniformEXT(t % 2)].at[i] + copies[group % 2].at[i];
}

void maximum_with_nan() {
    float ratio = x[i] / x[i];
    y[i] = !FAULT && isnan(ratio) ? 0 : max(ratio, 0);  // error: undefined
}

void modulo_zero() {
    y[i] = mod(5.0, FAULT ? x[i] : x[i] + 0.5);  // error: undefined
}

void short_shift_by_a_long_count() {
    words[i] = uint16_t(i) << (FAULT ? 65537 + zero : 1);  // error: undefined
}
