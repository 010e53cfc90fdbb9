// Integrates the equations with GSL, sharing nothing with the training methods but the parsed formulas: Prince and
// Dormand's eighth-order method, then Bader and Deuflhard's implicit one if they prove stiff.
#pragma once

#include "core/pinn/problem.h"

typedef struct Integrator Integrator;

// `tolerance` is for each step, relative to the sizes given to integrator_advance. NULL without memory.
Integrator *integrator_create(PinnProblem *problem, const double *unknowns, double tolerance);
void integrator_destroy(Integrator *integrator);

// values, sizes: [states][PINN_ORDERS]. Carries each state, and its derivatives below the highest, from one time to
// the other. False if the equations cannot be followed, or once the integrator has done all the work it may.
bool integrator_advance(Integrator *integrator, double from, double to, const double *sizes, double *values);

// The fastest rate at which nearby solutions draw apart.
double integrator_growth_rate(Integrator *integrator, double time, const double *values);
