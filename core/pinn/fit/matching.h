// Gradient matching (Varah, 1982): the unknowns that make the equations hold best along a curve through the data.
// It needs no integration, so it works from far away, but it can only use the formulas whose states that curve shows.
#pragma once

#include "core/pinn/fit/shooting.h"
#include "core/pinn/fit/spectrum.h"

typedef struct {
    Shooting *shooting;
    Jacobian equations;
    bool *is_usable; // [state_count]
    int usable_count;
    int points;      // in each run
    double *times;   // [run_count][points]
    double *states;  // [run_count][points][states][orders]
    double *weights; // [state_count]
    double *typical; // [parameter_count]
    Block *blocks;   // [run_count]
    const PinnCurve *curves;
} Matching;

// curves: [run_count], borrowed. False without memory.
bool matching_init(Matching *matching, Shooting *shooting, const PinnCurve *curves, Arena *arena);

// Moves the parameters downhill. Returns the mean square left, in units of the highest derivatives.
double matching_descend(Matching *matching, double *parameters);

// The peaks in what the first run's equations leave: where a drive is missing from them.
Spectrum matching_left_over(Matching *matching, const double *parameters);
