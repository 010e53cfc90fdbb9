// A first curve, drawn from the data and the conditions before the equations are any help.
#pragma once

#include "core/pinn/train/fit.h"

typedef struct {
    double start, end;
    size_t cells;
    double stiffness; // the weight of the penalty on x'' + frequency^2 (x - mean), where that is 0 for plain smoothing
    double frequency;
    double main_frequency; // of the data, to size a state by its derivative
} SketchPlan;

bool state_is_seen(const PinnProblem *problem, int state);

// The value that a condition gives a state outright, as in x(2) = 5, or NAN.
double stated_value(const Fit *fit, int state);

// Leaves the sketch as the fit's network, with its scales, and any unknown that a condition alone fixes. A state
// without data stays near levels[state]. False without memory.
bool sketch_draw(Fit *fit, const SketchPlan *plan, const double *levels);
