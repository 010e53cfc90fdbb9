// Small numerical tools that training and judging share.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/base/buffer.h"

// The last i below count - 1 with sorted[i] <= value, or 0. Needs count >= 2.
size_t find_interval(const double *sorted, size_t count, double value);

// Minimises |A x - b|, with the shortest x once each column has been divided by its norm, and returns that minimum
// squared (NAN if anything is not finite). matrix: [columns + 1][rows], the last column b; it is overwritten.
// At most LEAST_SQUARES_MAX_COLUMNS columns, and no fewer rows. `rank` may be NULL.
enum { LEAST_SQUARES_MAX_COLUMNS = 24 };
double least_squares(double *matrix, int rows, int columns, double *x, int *rank);

// GSL aborts on any error until this has been called. Thread-safe.
void gsl_never_abort(void);

// A Buffer used as a list of doubles.
static inline void list_add(Buffer *list, double value) {
    buffer_append(list, &value, sizeof value);
}

static inline double *list_items(const Buffer *list) {
    return (double *)list->data;
}

static inline size_t list_count(const Buffer *list) {
    return list->size / sizeof(double);
}
