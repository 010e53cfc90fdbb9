// The checking integrator: extrapolation of Gragg's midpoint rule, or for stiff equations of the linearly implicit
// Euler rule (Deuflhard, 1985). It runs on the equations as written, and shares no rule or derivative with the trainer.
#pragma once

#include "core/equation/program.h"
#include "core/pinn/problem/problem.h"

typedef struct Integrator Integrator;

// Lives in the arena. NULL without memory.
Integrator *pinn_integrator_create(PinnProblem *problem, Arena *arena);

void pinn_integrator_set_run(Integrator *integrator, int run, const double *parameters);

// Carries values [states][orders] from one time to another, to `tolerance` of `sizes`, which have the same shape. Of
// the highest derivatives it reads a first guess. False when it breaks down.
bool pinn_integrator_advance(Integrator *integrator, double from, double to, const double *sizes, double tolerance,
                             double *values);

// Evaluations of the equations so far.
double pinn_integrator_evaluations(const Integrator *integrator);
