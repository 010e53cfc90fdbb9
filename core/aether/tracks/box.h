// Periodic boxes. A box is the period along each axis, and 0 along an axis without one.
#pragma once

#include <math.h>
#include <stdbool.h>

// Sets `offset` to `to` minus `from`, by the shortest way round the box: the minimum image.
static inline void box_offset(const double *box, int dims, const double *from, const double *to, double *offset) {
    for (int axis = 0; axis < dims; axis++) {
        double difference = to[axis] - from[axis];
        offset[axis] = box[axis] > 0 ? difference - box[axis] * rint(difference / box[axis]) : difference;
    }
}

static inline bool box_is_periodic(const double *box, int dims) {
    for (int axis = 0; axis < dims; axis++)
        if (box[axis] > 0)
            return true;
    return false;
}

// Moves a position to its image in the box whose lowest corner is given.
static inline void box_wrap(const double *box, const double *corner, int dims, double *position) {
    for (int axis = 0; axis < dims; axis++)
        if (box[axis] > 0)
            position[axis] -= box[axis] * floor((position[axis] - corner[axis]) / box[axis]);
}
