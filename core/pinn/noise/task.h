// The two ways in which a fit is redone for its noise. All are false without memory.
#pragma once

#include "core/pinn/noise/noise.h"
#include "core/pinn/noise/study.h"

// Shares of the data's spread.
#define FAR_MISFIT 0.5  // the curve is no guide to the data, and no sensor's noise can be blamed for that
#define NEAR_MISFIT 0.1 // the curve is a better start for the smoother than the data are

typedef struct {
    PinnFit *fit;
    PinnNoise *noise;
    NoiseStudy *study;
    FitPoint point;
    double least_gain; // of a force, where the linearisation cannot vouch for one
    double most_rate;  // of the system under a force
    Error *error;
} NoiseTask;

// Alternatives were judged under white noise. Once the noise has changed much, only exact ties still hold.
void keep_symmetries(PinnFit *fit);

// reweigh_task.c: the curve keeps to the equations.

// Steps and chooses in turn, until a step is short enough to trust.
bool reweigh_settle(const NoiseTask *task);
// Writes the errors and the report. `rival` is a fit under a force that was turned down, or NULL.
bool reweigh_conclude(const NoiseTask *task, const Forced *rival);

// force_task.c: the curve is the smoother.

// Leaves *result NULL unless the fit converges, and needs its force. `is_white` tells of its innovations.
bool force_fit(const NoiseTask *task, Forced **result, bool *is_white);
// Puts it in the place of the task's fit.
bool force_conclude(const NoiseTask *task, Forced *forced);
