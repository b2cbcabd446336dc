// The tensors of attention, and the scores: scale * q . k + mask.

layout(push_constant) uniform Arguments {
    Buffer q, k, v, mask, y, scores;
    float scale;
    uint first_workgroup;
};

SIZE(0, BATCH);
SIZE(1, HEADS);
SIZE(2, SHARING);  // how many heads have the same keys and values
SIZE(3, QUERIES);
SIZE(4, KEYS);
SIZE(5, DEPTH);  // of a query and of a key
SIZE(6, WIDTH);  // of a value
SIZE(7, CAUSAL);
SIZE(8, MASK_BYTES);  // of an element, or 0 if there is none

// Each tensor's first element, and its strides.
SIZE(10, Q_FIRST);
SIZE(11, Q_BATCH);
SIZE(12, Q_HEAD);
SIZE(13, Q_ROW);
SIZE(14, K_FIRST);
SIZE(15, K_BATCH);
SIZE(16, K_HEAD);
SIZE(17, K_ROW);
SIZE(18, V_FIRST);
SIZE(19, V_BATCH);
SIZE(20, V_HEAD);
SIZE(21, V_ROW);
SIZE(22, Y_FIRST);
SIZE(23, Y_BATCH);
SIZE(24, Y_HEAD);
SIZE(25, Y_ROW);
SIZE(26, MASK_BATCH);
SIZE(27, MASK_HEAD);
SIZE(28, MASK_ROW);
SIZE(29, MASK_COLUMN);

// Where one head of one sequence starts in each tensor.
struct Head {
    uint q, k, v, y, mask;
};

Head head_at(uint number) {
    uint head = peel(number, HEADS), source = head / SHARING;
    return Head(Q_FIRST + number * Q_BATCH + head * Q_HEAD, K_FIRST + number * K_BATCH + source * K_HEAD,
                V_FIRST + number * V_BATCH + source * V_HEAD, Y_FIRST + number * Y_BATCH + head * Y_HEAD,
                number * MASK_BATCH + head * MASK_HEAD);
}

// How many keys the queries before this one see.
uint keys_seen_before(uint query) { return CAUSAL == 1 ? min(query, KEYS) : KEYS; }

// A key or a query may lie past the last.
float score_of(Head head, uint query, uint key, float product) {
    uint at = head.mask + min(query, QUERIES - 1) * MASK_ROW + min(key, KEYS - 1) * MASK_COLUMN;
    precise float score = fma(product, scale, load_parameter(mask, at, MASK_BYTES));
    return key < keys_seen_before(query + 1) ? score : -INFINITY;
}

// What is taken from scores before their exponential, given the greatest so far.
float center_of(float greatest) { return greatest == -INFINITY ? 0.0 : greatest; }

float weight_of(float score, float center) {
    precise float distance = score - center;
    return exp(distance);
}

// A query that sees no key gives zeros.
float reciprocal_of(float total_weight) { return total_weight == 0 ? 0.0 : divide(1.0, total_weight); }
