// Arithmetic that C leaves out. The macros evaluate their arguments more than once.
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

static inline size_t divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline size_t round_up(size_t value, size_t multiple) {
    return divide_up(value, multiple) * multiple;
}

// Point `index` of `count` even ones from `first` to exactly `last`.
static inline double evenly_spaced(double first, double last, size_t count, size_t index) {
    return index + 1 == count ? last : first + (last - first) * (double)index / (double)(count - 1);
}

// Item k of a sequence over 0 to count - 1 that falls in step with no pattern, and leaves no large gap at any point.
static inline size_t scattered_index(size_t k, size_t count) {
    const double turns = 0.6180339887498949 * (double)k;
    return (size_t)((turns - (double)(size_t)turns) * (double)count);
}

// Ascending order for qsort. No NaN, here or below.
int compare_doubles(const void *a, const void *b);

// The value that `fraction` of the others lie below (0.5: the median), or NaN for none. Reorders `values`.
double quantile(double *values, size_t count, double fraction);
