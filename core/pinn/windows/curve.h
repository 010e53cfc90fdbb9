// A trained solution of one run, whichever method made it.
#pragma once

#include <stddef.h>

typedef struct {
    const void *model;
    // values: [count][states][problem->orders], each state and its derivatives. Fastest when the times are in order.
    void (*evaluate)(const void *model, const double *times, size_t count, double *values);
    // Ascending times, from the domain's start to its end, between which the curve is smooth and simple. Some are
    // given twice. May be NULL.
    const double *knots;
    size_t knot_count;
} PinnCurve;
