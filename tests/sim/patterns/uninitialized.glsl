void sum_never_cleared() {
    float sum;
    if (!FAULT) sum = 0;
    sum += x[i];  // error: uninitialized
    y[i] = sum;
}

void set_on_one_path() {
    float value;
    if (x[i] > 0 || !FAULT) value = 1;
    y[i] = value;  // error: uninitialized
}

void one_component_unset() {
    vec4 quad;
    quad.xyz = vec3(1);
    if (!FAULT) quad.w = 0;
    y[i] = dot(quad, vec4(1));  // error: uninitialized
}

float forgetful(bool sets) {
    float value;
    if (sets) value = 1;
    return value;  // error: uninitialized
}

void local_does_not_outlive_its_call() { y[i] = forgetful(true) + forgetful(!FAULT); }

void shared_partly_written() {
    if (t < 60 || !FAULT) tile[t] = 1;
    barrier();
    y[i] = tile[63 - t];  // error: uninitialized
}

void shared_counter_never_cleared() {
    if (t == 0 && !FAULT) total = 0;
    barrier();
    atomicAdd(total, 1);  // error: uninitialized
    barrier();
    y[i] = total;
}

void output_is_added_to() {
    if (!FAULT) y[i] = 0;
    y[i] += x[i];  // error: uninitialized
}

void unset_index() {
    uint index;
    if (!FAULT) index = i;
    y[i] = x[index];  // error: uninitialized
}

void unset_value_in_a_subgroup_sum() {
    float value;
    if (t < 60 || !FAULT) value = 1;
    float sum = subgroupAdd(value);  // error: uninitialized
    if (t == 32) y[group] = sum;
}

void unset_matrix() {
    Sums sums;
    if (!FAULT) sums = Sums(0.0);
    if (i < 32) coopMatStore(sums, y, 0, 16, BY_ROWS);  // error: uninitialized
}

void byte_past_a_short_tensor() {
    y[i] = five[1] >> (FAULT ? 8 : 0) & 255;  // error: uninitialized
}

void unset_value_is_selected_away() {
    if (t < 60) tile[t] = 1;
    float value = tile[t];
    y[i] = t < 60 ? value : 0;
}

void unset_value_is_mixed_away() {
    vec2 pair;
    pair.x = 1;
    y[i] = dot(mix(vec2(0), pair, bvec2(true, false)), vec2(1));
}

struct Pair {
    float used, spare;
};

void half_filled_struct_is_copied() {
    Pair pair;
    pair.used = x[i];
    Pair copy = pair;
    y[i] = copy.used;
}

void word_is_built_piece_by_piece() {
    for (int shift = 0; shift < 32; shift += 8) words[i] = bitfieldInsert(words[i], t, shift, 8);
}

void word_is_built_by_atomics() {
    atomicAnd(words[i / 2], ~(0xffffu << i % 2 * 16));
    atomicOr(words[i / 2], t << i % 2 * 16);
}

void unset_half_is_unpacked_and_dropped() {
    vec2 pair;
    pair.x = x[i];
    y[i] = unpackHalf2x16(packHalf2x16(pair)).x;
}

void unset_values_only_reach_scratch() { work[i] = tile[t]; }

void unset_output_is_overwritten() {
    y[i] = tile[t];
    y[i] = 1;
}

void unset_value_decides_a_value_that_is_dropped() {
    float unset = tile[t];  // error: uninitialized
    float size = unset < 0 ? -unset : unset + 1;
    y[i] = t < uint(FAULT) ? size : 0;
}

void unset_value_is_overruled_by_the_right_side() {
    float unset = tile[t];  // error: uninitialized
    if (unset > 0 && x[i] > (FAULT ? 0 : 500)) y[i] = 1;
    if (!(unset > 0 || x[i] < 500)) y[i] = 2;
}

void ballot_counts_unwritten_votes() {
    if (t < 5) tile[t] = x[i];
    barrier();
    uvec4 votes = subgroupBallot(tile[t] > 0);  // error: uninitialized
    if (t < (FAULT ? 7 : 6)) y[i] = subgroupBallotExclusiveBitCount(votes) + (votes.x & 31);
}
