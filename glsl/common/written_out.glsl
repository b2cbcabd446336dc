// A loop of at most 16 rounds that the preprocessor unrolls. NVIDIA's compiler leaves some nested loops
// rolled whatever it is told, and an array that such a loop indexes moves from registers to memory, at ten
// times the cost.

#define ONE_ROUND(round, index, count, statement) \
    if (round < (count)) {                        \
        const uint index = round;                 \
        statement;                                \
    }
#define FOUR_ROUNDS(first, index, count, statement) \
    ONE_ROUND(first + 0, index, count, statement)   \
    ONE_ROUND(first + 1, index, count, statement)   \
    ONE_ROUND(first + 2, index, count, statement)   \
    ONE_ROUND(first + 3, index, count, statement)
#define WRITTEN_OUT(index, count, statement)                                         \
    {FOUR_ROUNDS(0, index, count, statement) FOUR_ROUNDS(4, index, count, statement) \
         FOUR_ROUNDS(8, index, count, statement) FOUR_ROUNDS(12, index, count, statement)}
