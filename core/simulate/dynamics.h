// The simulators' forces and steps, for several scenes at once: each scene is one lane of every number.
#pragma once

#include "core/kernels/kernels.h"
#include "core/simulate/simulate.h"

enum { SCENE_LANES = 16 };

typedef struct {
    double position[TRACKS_MAX_DIMS][SCENE_LANES];
    double velocity[TRACKS_MAX_DIMS][SCENE_LANES];
    double force[TRACKS_MAX_DIMS][SCENE_LANES];
    double strength[SCENE_LANES]; // charge or mass
} Body;

typedef struct {
    System system;
    size_t objects, sources;
    Body *bodies; // the objects, then the sources, which never move
} SceneLanes;

typedef struct {
    void (*find_forces)(const SceneLanes *scenes);
    void (*advance)(const SceneLanes *scenes, size_t steps);
} Dynamics;

ISA_DECLARE(Dynamics, dynamics);
