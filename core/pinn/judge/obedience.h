// Compares a curve with the independent integrator: in short stretches, which shows whether it obeys the equations, and
// in one run from where it is pinned down, which shows whether that is enough.
#pragma once

#include "core/pinn/judge/samples.h"

typedef struct {
    double time; // NAN when there was none
    int state;
    double share; // of the state's size; infinite where the integrator could not go on
} Departure;

typedef struct {
    Departure local;                   // the first from the equations
    Departure distant;                 // the nearest at which a tiny change at the start has grown to matter
    double largest_share, total_share; // of the local differences
    int missed_condition;              // or -1
    double condition_miss;             // its left side minus its right
    double residual_rms;
    double forcing_rms; // the residual of a curve at zero, when there are no data
} Obedience;

// False without memory.
bool obedience_check(PinnProblem *problem, const PinnSolution *solution, Obedience *obedience);
