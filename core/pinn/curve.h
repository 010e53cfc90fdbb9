// A trained solution, whichever method made it.
#pragma once

#include <stddef.h>

typedef struct {
    const void *model;
    // values: [count][states][PINN_ORDERS], each state's x, x' and x''
    void (*evaluate)(const void *model, const double *times, size_t count, double *values);
    // Ascending times, from the domain's start to its end, between which the curve is smooth and simple. May be NULL.
    const double *knots;
    size_t knot_count;
} PinnCurve;
