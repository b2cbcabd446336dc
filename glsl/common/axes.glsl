// A SIZE for each of up to 8 axes, and a function that picks one. The includer declares SIZE(id, RANK).

#define PER_AXIS(first_id, name, function)                                                                   \
    SIZE(first_id + 0, name##_0);                                                                            \
    SIZE(first_id + 1, name##_1);                                                                            \
    SIZE(first_id + 2, name##_2);                                                                            \
    SIZE(first_id + 3, name##_3);                                                                            \
    SIZE(first_id + 4, name##_4);                                                                            \
    SIZE(first_id + 5, name##_5);                                                                            \
    SIZE(first_id + 6, name##_6);                                                                            \
    SIZE(first_id + 7, name##_7);                                                                            \
    uint function(uint axis) {                                                                               \
        if (fixed_RANK < 0) return GIVEN(first_id + axis);                                                   \
        return uint[](name##_0, name##_1, name##_2, name##_3, name##_4, name##_5, name##_6, name##_7)[axis]; \
    }
