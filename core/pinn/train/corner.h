// The small dense problem that is left for the unknowns once a linearised fit's windows are eliminated.
#pragma once

#include "core/pinn/train/fit.h"

// The singular values and vectors of R's corner, with the unknowns in their natural units.
typedef struct {
    int count, rank; // the directions from `rank` on are lost in rounding and the ridge
    double values[PINN_MAX_UNKNOWNS];
    double directions[PINN_MAX_UNKNOWNS][PINN_MAX_UNKNOWNS]; // [unknown][direction]
    double pulls[PINN_MAX_UNKNOWNS];                         // the residual along each left vector
} Corner;

// held: for each unknown, the amount to subtract from it, or NAN to leave it free. NULL leaves all free.
void corner_decompose(const Fit *fit, const double *held, Corner *corner);

// The Gauss-Newton step to subtract from the unknowns: within the trust radius and their bounds, and zero where nothing
// fixes it.
void corner_step(const Fit *fit, double *step);

// The linearised cost after such a step, once the windows have followed it.
double corner_cost(const Fit *fit, const double *step);
