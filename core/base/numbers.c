#include "core/base/numbers.h"

#include <math.h>
#include <stdlib.h>

int compare_doubles(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static void swap(double *a, double *b) {
    const double first = *a;
    *a = *b;
    *b = first;
}

// Hoare's selection: values[rank] becomes what sorting would put there, with none greater before it or less after it.
static void select_rank(double *values, ptrdiff_t count, ptrdiff_t rank) {
    for (ptrdiff_t low = 0, high = count - 1, round = 1; low < high; round++) {
        const double pivot = values[low + (ptrdiff_t)scattered_index((size_t)round, (size_t)(high - low + 1))];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (pivot < values[right])
                right--;
            if (left <= right)
                swap(&values[left++], &values[right--]);
        }
        low = right < rank ? left : low;
        high = rank < left ? right : high;
    }
}

double quantile(double *values, size_t count, double fraction) {
    if (count == 0)
        return NAN;
    const double position = fraction * (double)(count - 1);
    const size_t below = (size_t)position;
    const double share = position - (double)below;
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)below);
    if (share <= 0)
        return values[below];
    double next = values[below + 1];
    for (size_t i = below + 2; i < count; i++)
        next = MIN(next, values[i]);
    return (1 - share) * values[below] + share * next;
}
