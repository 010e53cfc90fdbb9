// The Levenberg-Marquardt loop, for every least-squares problem of a fit.
#pragma once

#include "core/pinn/fit/fit.h"
#include "core/pinn/fit/linear.h"

typedef struct {
    // Fills in the blocks and the cost at x. False where they are not finite; it may also give up once the cost passes
    // `limit`, which is infinite for the start alone.
    bool (*linearise)(void *context, const double *x, double limit, Linear *linear);
    void *context;
    const Block *blocks;
    int block_count;
    const double *typical; // [size] of each variable: steps are damped in units of this or of its own size
    const bool *is_factor; // [unknown_count] whether it only multiplies, so that it may move by its logarithm
    double least_damping;  // per such unit: a direction that changes the residuals by less is not determined
    bool has_joints;       // some rows are so heavy that they act as constraints
    const double *spent;   // or NULL: the work of the whole search, which ends this descent when it passes the budget
    double budget;
} Objective;

enum { ALL_PARAMETERS = -2 };

typedef struct {
    int iterations;
    double settled;    // it has converged when a full step would gain less than this share of the cost,
    double negligible; // plus this
    double damping;    // at the start: what a step of one unit costs, as a share of the cost
    int held;          // a parameter that may not move, ALL_PARAMETERS or PINN_NONE
} Stopping;

typedef struct {
    PinnStop stop;
    double cost; // infinite with PINN_UNDEFINED
    double gain; // that a full step still promises
    double work; // of the elimination, as in work.h
} Minimum;

// Moves x downhill, within the unknowns' bounds. False without memory.
bool minimise(const PinnProblem *problem, const Objective *objective, const Stopping *stopping, Work *work, double *x,
              Minimum *minimum);

// The unit in which a variable's steps are measured.
static inline double step_unit(double value, double typical) {
    double size = value < 0 ? -value : value;
    return size > typical / 10 ? size : typical / 10;
}

// [parameter_count] the unknown that each stands for. NULL without memory.
int *unknowns_of_parameters(const PinnProblem *problem, Arena *arena);
