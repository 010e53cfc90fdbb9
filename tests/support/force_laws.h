// Tracks of objects under known force laws, as a tracker would save them: positions only.
#pragma once

#include "core/aether/tracks/tracks_build.h"
#include "core/base/buffer.h"

typedef enum {
    LAW_VORTEX,      // a swirl that fades with distance, in a weak bowl
    LAW_TRAP,        // a well that stiffens outwards, and differs by axis
    LAW_DRAG,        // gravity and quadratic drag
    LAW_REPULSION,   // a bowl, and objects that push each other away at short range
    LAW_RANDOM_WALK, // independent steps: nothing to learn
    LAW_COLLISIONS,  // no field: soft discs that coast between brief bounces
    LAW_LATTICE,     // a bowl with fine ripples
    LAW_COUNT,
} ForceLaw;

extern const char *const LAW_NAMES[LAW_COUNT];

#define LAW_DT 0.1

typedef struct {
    ForceLaw law;
    int dims;
    size_t scenes, objects, frames;
    uint64_t seed;
    double noise; // the deviation of the error in each recorded coordinate
} LawRun;

typedef struct {
    TrackArrays arrays; // for tracks_from_arrays; without velocities
    double *positions;  // the arrays' own, to be edited
    double *velocities; // the true ones, at which to compare fields
    Arena arena;        // owns both
} LawTracks;

LawTracks law_simulate(const LawRun *run);

// A CSV file with the columns scene, time, id, x, y and, in 3-D, z. Rows whose x is NaN are left out.
Buffer law_table(const LawTracks *tracks);

void law_field(ForceLaw law, int dims, const double *position, const double *velocity, double *acceleration);

// The acceleration towards another object; negative when repelled.
double law_pair(ForceLaw law, double distance);
