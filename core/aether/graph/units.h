// The nondimensionalisation that the networks work in, where positions and velocities are of order one.
#pragma once

#include "core/aether/graph/quad.h"
#include "core/aether/model/scales.h"

typedef struct {
    int dims;
    double centre[TRACKS_MAX_DIMS], length, speed; // the origin and the units, in the data's
    float frame;                                   // dt, in these
} Units;

// Without `normalize` they are the data's own.
static inline Units units_of(const Scales *scales, bool normalize) {
    Units units = {.dims = (int)scales->dims, .length = 1, .speed = 1};
    if (normalize) {
        for (int d = 0; d < units.dims; d++)
            units.centre[d] = scales->centre[d];
        units.length = scales->length;
        units.speed = scales->speed;
    }
    units.frame = (float)(scales->dt * units.speed / units.length);
    return units;
}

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

static inline Quad units_row_velocity(const Units *units, const Tracks *tracks, size_t row) {
    return units_vector(units, tracks->velocities + row * (size_t)units->dims, units->speed);
}
