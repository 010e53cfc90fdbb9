// Takes a fit from one starting point to a minimum. The physics weight starts low, where the data hold the curve and
// the cost has few false minima, and rises until the equations hold exactly; cells are halved where they cannot.
#pragma once

#include "core/pinn/train/fit.h"

typedef struct {
    double tolerance;
    size_t max_windows;
    double max_work; // of Fit.work
    int iterations, stage_iterations;
    int idle_refinements; // in a row that did not halve `last_rough`, the rough cost before the last at this weight
    double last_rough;
    bool repairing;
    int repairs;         // iterations spent only on making the equations hold, after progress has stalled
    int held_iterations; // for which all unknowns stay put, while the curve finds its shape
    UnknownSet pinned;   // these stay put until the physics is fairly firm
    int wild_steps;      // in which the unknowns moved by many natural units
    bool settled;        // the last iteration ended a stage
    double least_cost;   // then, a lower bound on the final cost, since a larger weight only adds to it
    bool done;
    double last_data_cost; // when its end was last considered
} Descent;

enum { DESCENT_MAX_ITERATIONS = 200 };

// The weight to start from, one by which a descent has chosen its minimum, and the one for a curve that already solves
// the equations or has no data to follow.
#define DESCENT_FIRST_WEIGHT 1.0
#define DESCENT_MIDDLE_WEIGHT 1e2
#define DESCENT_FIRM_WEIGHT 1e4

// One Gauss-Newton iteration, and whatever change of weight or knots follows from it. False without memory.
bool descent_step(Descent *descent, Fit *fit);

// Whether the fit's curve is a solution of its equations and conditions.
bool descent_succeeded(const Fit *fit);
