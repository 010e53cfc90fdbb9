// How far a learned field is from a simulator's, and how much it depends on velocity.
#pragma once

#include "core/aether/model/model.h"
#include "core/aether/tracks/survey.h"
#include "core/simulate/simulate.h"

// The median of |found - true| / |true| over the objects of the frames that each window observes or forecasts, as far
// as those are in the window's part.
typedef struct {
    const Tracks *tracks;
    Simulation simulation;
    Windows windows;
    double *errors;
} FieldProbe;

// Picks windows that hold about `points` states. False without memory.
bool field_probe_create(FieldProbe *probe, const Tracks *tracks, const Simulation *simulation, Part part,
                        Horizon horizon, size_t points, Arena *arena);

// NaN when the part has no window, or without memory.
double field_probe_error(const FieldProbe *probe, Workspace *workspace);

// Above this, a map of the field at rest misleads.
#define HIGH_VELOCITY_DEPENDENCE 0.35

// From 0, when objects at rest feel the same field as the surveyed ones, to 1, when the two have nothing in common.
// A dynamic field is that of the scene last observed. NaN without memory.
double field_velocity_dependence(Workspace *workspace, const Survey *survey);
