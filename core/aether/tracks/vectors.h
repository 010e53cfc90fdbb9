// Vectors of up to three doubles.
#pragma once

#include <math.h>

static inline double vector_dot(const double *a, const double *b, int dims) {
    double sum = 0;
    for (int axis = 0; axis < dims; axis++)
        sum += a[axis] * b[axis];
    return sum;
}

static inline double vector_norm(const double *a, int dims) {
    return sqrt(vector_dot(a, a, dims));
}

static inline double squared_distance(const double *a, const double *b, int dims) {
    double sum = 0;
    for (int axis = 0; axis < dims; axis++)
        sum += (a[axis] - b[axis]) * (a[axis] - b[axis]);
    return sum;
}

static inline double vector_distance(const double *a, const double *b, int dims) {
    return sqrt(squared_distance(a, b, dims));
}
