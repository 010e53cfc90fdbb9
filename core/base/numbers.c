#include "core/base/numbers.h"

#include <math.h>
#include <stdlib.h>

int compare_doubles(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double quantile(double *values, size_t count, double fraction) {
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, compare_doubles);
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    double share = position - (double)below;
    return share > 0 ? (1 - share) * values[below] + share * values[below + 1] : values[below];
}
