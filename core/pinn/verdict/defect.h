// The defect check: compares the curves with the independent integrator, cell by cell, and follows a small change
// outward from the data and the conditions to see how far the curves can be known.
#pragma once

#include "core/pinn/fit/fit.h"

typedef struct {
    double time; // NAN when there was none
    int run, state;
    double share; // of the state's size; infinite where the integrator could not go on
} Departure;

typedef struct {
    Departure local;   // the first from the equations
    Departure distant; // the nearest at which a tiny change has grown to matter
    double largest_share;
    const PinnCondition *missed_condition; // or NULL
    double condition_miss;                 // its left side minus its right
    double residual_rms;
} Defects;

// With `forced`, only the conditions are checked. False without memory.
bool defects_find(const PinnFit *fit, double tolerance, bool forced, Defects *defects);
