// What each row says about the force.
#pragma once

#include "core/aether/inference/filter.h"

typedef struct {
    Body body;                      // about where the force acted
    double field[AXES], pair[AXES]; // the model's; the field for a response of 1
    double force[AXES];             // what would have to be added
    double information;             // one over its mean variance along an axis; 0 for a row that says nothing
    double weight;                  // of the row, from 0 for an outlier to about 1
    bool jumped;
    int32_t frame, object;
} Residual;

// Start one as {0}.
typedef struct {
    Residual *items;
    size_t count;
    Buffer memory;
} Residuals;

// Whether the sighting depends on the forces, and not just on an unknown start.
static inline bool sighting_informs(const Sighting *sighting) {
    return sighting->object->settled && isfinite(sighting->innovation->squared);
}

Residual residual_of(const Filter *filter, const Sighting *sighting);

// The force that the row shows, less the model's pair forces.
static inline void residual_field(const Residual *residual, double *field) {
    for (int a = 0; a < AXES; a++)
        field[a] = residual->body.response * residual->field[a] + residual->force[a];
}

// Pairs of bodies [count][2]: an even sample of the `share` of the rows with the strongest pair forces, each at the
// origin, with each of its nearest few others. The closest one in a hundred are left out. NULL when the arena fails.
Body *residual_couples(const Space *space, const Residuals *residuals, double share, size_t most, size_t *count,
                       Arena *arena);

// The distance between the two.
static inline double couple_distance(const Body *couple) {
    return sqrt(dot(couple[1].position, couple[1].position));
}
