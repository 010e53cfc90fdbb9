// Fits a model's blend and kernel regression, and weighs the learned parts by what they gain on held-out cases.
#pragma once

#include "core/aether/forecast/physical.h"

// Set the first three members, and free the arena at the end.
typedef struct {
    PhysicalModel *model;
    const Tracks *tracks;
    Horizon horizon;
    Arena arena;
    Folds folds;    // blended
    double *blends; // all the versions
    // Paths for the cases: the regression's from the folds that held each out, the network's, and two mixtures
    double *regressed, *networked, *mixed, *rival;
    double regression_share; // as all the folds chose it, without the network
    bool in_full;            // false when it ended with the pilot
    double validation_miss;  // the mean distance, or NAN without validation cases
} CorrectionFit;

// Starts with a pilot on few cases. Unless `always_in_full`, it ends there if the forces leave only noise. The network
// is left out. False without memory.
bool correction_fit(CorrectionFit *fit, bool always_in_full, Team *team);

// Chooses the shares again on the validation part, once the network's paths for it are in `networked`. False without
// memory.
bool correction_weigh_network(CorrectionFit *fit);

// An upper estimate, and the most frames that the cases then have.
size_t correction_fit_memory(Horizon horizon, const ProblemSize *size, size_t *frames);
