// The systems that are run a scene at a time: a fluid, a planetary system and a road junction.
#pragma once

#include "core/base/random.h"
#include "core/simulate/simulate.h"

typedef struct {
    int32_t id;
    double position[TRACKS_MAX_DIMS], velocity[TRACKS_MAX_DIMS];
    double acceleration[TRACKS_MAX_DIMS], mass; // under Newton's laws
    struct {
        int road, turn; // it comes from the west after so many quarter turns; -1 is right and 1 left
        double travelled, speed, cruise, impulse;
    } car;
} Particle;

typedef struct {
    const Simulation *simulation;
    Random random;
    double box[TRACKS_MAX_DIMS];
    int32_t arrivals; // so far
    size_t count;
    Particle *particles; // [simulation->objects], in order of id
} World;

typedef struct {
    void (*start)(World *world);
    void (*advance)(World *world, double seconds);
    int steps_per_frame;
} WorldRules;

extern const WorldRules FLUID_RULES, PLANET_RULES, JUNCTION_RULES;

// As simulate_tracks.
bool worlds_run(Tracks *tracks, const WorldRules *rules, const Simulation *simulation, const Thinning *thinning,
                Error *error);

// One step of velocity Verlet. `accelerate` sets every particle's acceleration, and has done so before the first step.
void world_verlet_step(World *world, double seconds, void (*accelerate)(World *world));

// The true laws, as in simulate.h.
double fluid_period(size_t objects);
void fluid_field(double period, const double *position, double *acceleration);
double fluid_pair(double distance);
double planets_pair(const Simulation *simulation, double distance);
