// The three particle systems of Kofinas et al. (2023), and the fields that act in them. Masses are 1.
#pragma once

#include "core/aether/tracks/tracks_build.h"
#include "core/base/team.h"

typedef enum { SYSTEM_LORENTZ, SYSTEM_ELECTROSTATIC, SYSTEM_GRAVITATIONAL, SYSTEM_COUNT } System;

enum { SIMULATE_FRAMES = 49, SIMULATE_STEPS_PER_FRAME = 100, SIMULATE_MAX_SOURCES = 20 };
#define SIMULATE_STEP 0.001

extern const char *const SYSTEM_NAMES[]; // by System, ending in NULL

typedef struct {
    int dims;
    size_t objects; // in the published data
    size_t sources;
    bool charged; // objects have a class, their charge of -1 or 1
} SystemTraits;

extern const SystemTraits SYSTEM_TRAITS[SYSTEM_COUNT];

typedef struct {
    System system;
    size_t scenes, objects;
    uint64_t seed;
} Simulation;

// The fixed charges or masses that make one scene's field.
typedef struct {
    size_t count;
    double positions[SIMULATE_MAX_SOURCES][TRACKS_MAX_DIMS];
    double strengths[SIMULATE_MAX_SOURCES];
} Sources;

// Runs every scene as far as the last frame kept. A scene depends on the seed and its own index alone.
bool simulate_tracks(Tracks *tracks, const Simulation *simulation, const Thinning *thinning, bool hide_classes,
                     Team *team, Error *error);

// The pair forces that simulate_tracks would work out.
double simulate_work(const Simulation *simulation, const Thinning *thinning);

void simulate_sources(const Simulation *simulation, size_t scene, Sources *sources);

// The true field: the acceleration of a lone object.
void simulate_field(System system, const Sources *sources, const double *position, const double *velocity,
                    double charge, double *acceleration);

// An object's charge, also where the tracks hide it; 1 in a system without charges.
double simulate_charge(const Simulation *simulation, size_t scene, size_t object);
