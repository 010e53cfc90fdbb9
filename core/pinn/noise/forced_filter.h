// The parts of a fit under a random force: its filter and smoother, and its step.
#pragma once

#include "core/pinn/noise/forced.h"

#define FORCED_EXACT 1e-7 // of the states' sizes: the noise of a condition

static inline const PinnRun *forced_run_of(const Forced *forced, const ForcedRun *run) {
    return &forced->point.problem->runs[run->path->run];
}

// Whether an observation is a row of data that has not been set aside.
static inline bool forced_counts(const ForcedRun *run, size_t observation) {
    return run->path->space.observations[observation].series >= 0 && !run->aside[observation];
}

// forces: [KALMAN_MAX_SIZE], the variances themselves.
void forced_read_forces(const Forced *forced, double *forces);
// About the run's path, at the present parameters.
void forced_relinearise(const Forced *forced, ForcedRun *run);
// As pinn_kalman_filter and pinn_kalman_smooth.
void forced_filter(const Forced *forced, ForcedRun *run, double *innovations, double *spreads, double *means);
bool forced_smooth(const Forced *forced, ForcedRun *run, const Smoothed *smoothed);
// Adds the filter's or the smoother's means to the path.
void forced_shift(ForcedRun *run, const double *means);
// The sum of e^2 / S + log S over the innovations, which it leaves in the runs. `moved`: it must relinearise first.
double forced_deviance(const Forced *forced, bool moved);

// Leaves the step of Fisher scoring in the regression. The innovations must be current. False without memory.
bool forced_solve_step(Forced *forced);
