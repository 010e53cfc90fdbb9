// Simulated tracks, and the forces that act in them: the three particle systems of Kofinas et al. (2023), whose masses
// are 1, and those of worlds.h.
#pragma once

#include "core/aether/tracks/tracks_build.h"
#include "core/base/team.h"

typedef enum {
    SYSTEM_LORENTZ,
    SYSTEM_ELECTROSTATIC,
    SYSTEM_GRAVITATIONAL,
    SYSTEM_FLUID,
    SYSTEM_PLANETS,
    SYSTEM_JUNCTION,
    SYSTEM_COUNT
} System;

// Of the published systems.
enum { SIMULATE_FRAMES = 49, SIMULATE_STEPS_PER_FRAME = 100, SIMULATE_MAX_SOURCES = 20 };
#define SIMULATE_STEP 0.001

extern const char *const SYSTEM_NAMES[]; // by System, ending in NULL

typedef struct {
    int dims;
    size_t scenes, objects; // by default; for the junction, the most cars at once
    size_t frames;
    double frame_rate;
    size_t sources;
    bool charged;                 // objects have a class, their charge of -1 or 1
    bool field_known, pair_known; // there is such a force to compare a model's with
} SystemTraits;

extern const SystemTraits SYSTEM_TRAITS[SYSTEM_COUNT];

typedef struct {
    System system;
    size_t scenes, objects;
    uint64_t seed;
    size_t first_scene; // the id of the first of `scenes`
} Simulation;

// The fixed charges or masses that make one scene's field.
typedef struct {
    size_t count;
    double positions[SIMULATE_MAX_SOURCES][TRACKS_MAX_DIMS];
    double strengths[SIMULATE_MAX_SOURCES];
    double period; // of the fluid's substrate, which takes their place
} Sources;

// Runs every scene as far as the last frame kept. A scene depends on the seed and its own index alone.
bool simulate_tracks(Tracks *tracks, const Simulation *simulation, const Thinning *thinning, bool hide_classes,
                     Team *team, Error *error);

// Room enough for those tracks.
TracksShape simulate_shape(const Simulation *simulation, const Thinning *thinning);

// The pair forces that simulate_tracks would work out.
double simulate_work(const Simulation *simulation, const Thinning *thinning);

void simulate_sources(const Simulation *simulation, size_t scene, Sources *sources);

// The true field: the acceleration of a lone object.
void simulate_field(System system, const Sources *sources, const double *position, const double *velocity,
                    double charge, double *acceleration);

// The true pull towards another object of strength 1.
double simulate_pair(const Simulation *simulation, double receiver_charge, double sender_charge, double distance);

// An object's charge, also where the tracks hide it; 1 in a system without charges.
double simulate_charge(const Simulation *simulation, size_t scene, size_t object);
