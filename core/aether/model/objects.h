// The model's own units, and objects as its forces see them.
#pragma once

#include "core/aether/quad.h"
#include "core/aether/scales.h"

// Inside the model, positions and velocities are of order one.
typedef struct {
    int dims;
    double centre[TRACKS_MAX_DIMS], length, speed; // the origin and the units, in the data's
    float frame, acceleration, spacing;            // dt and the typical values, in the model's
} Units;

static inline Quad units_vector(const Units *units, const double *vector, double unit) {
    Quad result = {0};
    for (int d = 0; d < units->dims; d++)
        result[d] = (float)(vector[d] / unit);
    return result;
}

static inline Quad units_position(const Units *units, const double *position) {
    Quad result = {0};
    for (int d = 0; d < units->dims; d++)
        result[d] = (float)((position[d] - units->centre[d]) / units->length);
    return result;
}

static inline double units_acceleration(const Units *units) {
    return units->speed * units->speed / units->length;
}

typedef struct {
    int count;
    const Quad *positions, *velocities;
    const uint8_t *classes;
} Objects;

// A loss's gradient with respect to some Objects. Backward passes add to it.
typedef struct {
    Quad *positions, *velocities;
} ObjectsGradient;

// Object i feels senders[first[i]] up to senders[first[i + 1]].
typedef struct {
    int *first, *senders;
} Edges;
