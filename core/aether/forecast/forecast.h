// The corrected forecast of one frame, and its random futures.
#pragma once

#include "core/aether/forecast/physical.h"

// Positions and velocities [steps][objects][dims].
typedef struct {
    double *positions, *velocities;
} Future;

// What all the futures of a frame share.
typedef struct {
    const PhysicalModel *model;
    const Workspace *workspace;
    ForceScene *scene;
    int steps;       // 0 until it is prepared
    size_t size;     // of a step
    Future mean;     // the forces', for at least the corrected steps
    Cases cases;     // none where the correction does not apply
    double *paths;   // of the cases, corrected
    double *drawn;   // room for one such path
    double *changes; // room for [steps + 1][size], to add to the positions
} Forecast;

// For the frame that the workspace and the scene last observed. It takes over the workspace's arena. False without
// memory, here and below.
bool forecast_prepare(Forecast *forecast, Workspace *workspace, ForceScene *scene, int steps);

// Sets the mean future or, with `random`, a random one.
bool forecast_write(const Forecast *forecast, Random *random, Future future);
