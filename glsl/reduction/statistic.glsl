// What is gathered over a set of elements, and what becomes of it.
//
// A first pass takes a sum, a product or an extreme. Softmax and the norms take a second, which sums over the
// distances from the first's result. A long set is cut into SPLITS parts of CHUNK, whose statistics go to
// `partial` as [set][part], for merge.comp.

#include "common/lanes.glsl"

layout(push_constant) uniform Arguments {
    Buffer x, scale, bias, y, partial, factors;
    float epsilon;
    uint first_workgroup;
};

CODE(0, SUM);
CODE(1, MEAN);
CODE(2, PROD);
CODE(3, MAX);
CODE(4, MIN);
CODE(5, ARGMAX);
CODE(6, ARGMIN);
CODE(7, SOFTMAX);
CODE(8, LOG_SOFTMAX);
CODE(9, STANDARDIZE);  // the layer, group and instance norms
CODE(10, RMS_NORM);

SIZE(10, OPERATION);
SIZE(11, SETS);
SIZE(12, LENGTH);
SIZE(13, FOLD);  // a set is so many neighbouring columns of LENGTH elements
SIZE(14, SPLITS);
SIZE(15, CHUNK);
SIZE(16, LAST_WINS);    // of equal extremes
SIZE(17, INDEX_WORDS);  // of argmax's output

bool FINDS_INDEX = OPERATION == ARGMAX || OPERATION == ARGMIN;
bool IS_SOFTMAX = OPERATION == SOFTMAX || OPERATION == LOG_SOFTMAX;
bool FINDS_MOST = OPERATION == MAX || OPERATION == ARGMAX || IS_SOFTMAX;
bool FINDS_LEAST = OPERATION == MIN || OPERATION == ARGMIN;
bool NORMALIZES = OPERATION >= SOFTMAX;

const uint NO_INDEX = ~0u;

struct Statistic {
    float first, second;
    uint index;
};

Statistic nothing() {
    return Statistic(FINDS_MOST          ? -INFINITY
                     : FINDS_LEAST       ? INFINITY
                     : OPERATION == PROD ? 1.0
                                         : 0.0,
                     0.0, NO_INDEX);
}

// The first pass. NaN is the extreme of any set that has it. The order of a and b does not matter.
void absorb(inout Statistic a, float b, uint index) {
    precise float sum = a.first + b, product = a.first * b;
    bool beats = (FINDS_MOST ? b > a.first : b < a.first) || isnan(b) && !isnan(a.first);
    if (FINDS_INDEX || OPERATION == LOG_SOFTMAX) {
        bool ties = b == a.first || isnan(b) && isnan(a.first);
        beats = beats || ties && (LAST_WINS == 1 ? index + 1 > a.index + 1 : index < a.index);
        if (beats) a.index = index;
    }
    a.first = FINDS_MOST || FINDS_LEAST ? (beats ? b : a.first) : OPERATION == PROD ? product : sum;
}

// The correction makes the mean of equal elements exact, which a product with the reciprocal is not.
float mean_of(float sum, uint count) {
    precise float share = 1 / float(count), rough = sum * share,
                  corrected = fma(fma(-rough, float(count), sum), share, rough);
    return is_finite(corrected) ? corrected : rough;
}

// What the second pass measures from. A softmax's part may be all -infinity though its set is not.
float center_of(Statistic statistic, uint count) {
    if (IS_SOFTMAX) return statistic.first == -INFINITY ? 0.0 : statistic.first;
    return OPERATION == STANDARDIZE ? mean_of(statistic.first, count) : 0.0;
}

float spread(float value, float center) {
    precise float distance = value - center, square = distance * distance;
    return IS_SOFTMAX ? exp(distance) : square;
}

// A log-softmax leaves the 1 of one greatest element out of its sum, where it would swallow small terms.
bool is_left_out(Statistic statistic, uint index) {
    return OPERATION == LOG_SOFTMAX && index == statistic.index;
}

// ln(1 + x), for an x that is not negative. Near 1, the built-in's error is absolute.
float log_past_one(float x) {
    float s = x / (2 + x), z = s * s;
    return x < 0.25 ? 2 * s * (1 + z * (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7)))) : log(1 + x);
}

void add_spread(inout Statistic statistic, float term) {
    precise float sum = statistic.second + term;
    statistic.second = sum;
}

void store_partial(uint place, Statistic statistic) {
    Write8(partial).at[place] = uvec2(floatBitsToUint(statistic.first),
                                      FINDS_INDEX ? statistic.index : floatBitsToUint(statistic.second));
}

void store_reduced(uint set, Statistic statistic) {
    if (!FINDS_INDEX) {
        store(y, set, OPERATION == MEAN ? mean_of(statistic.first, LENGTH * FOLD) : statistic.first);
    } else if (INDEX_WORDS == 2) {
        Write8(y).at[set] = uvec2(statistic.index, 0);
    } else {
        Write4(y).at[set] = statistic.index;
    }
}

// The center, and what then scales or shifts a whole set.
vec2 factors_of(Statistic statistic) {
    precise float variance = statistic.second / float(LENGTH * FOLD) + epsilon;
    float factor = OPERATION == SOFTMAX       ? divide(1.0, statistic.second)
                   : OPERATION == LOG_SOFTMAX ? log_past_one(statistic.second)
                                              : inversesqrt(variance);
    bool is_undefined = IS_SOFTMAX && !is_finite(statistic.first);
    return vec2(center_of(statistic, LENGTH * FOLD), is_undefined ? NAN : factor);
}
