// Judges values of the unknowns without solving anything: puts a smoothed curve and its derivatives into the equations.
#pragma once

#include "core/pinn/curve.h"
#include "core/pinn/law.h"

typedef struct {
    double of[PINN_MAX_UNKNOWNS];
} Guess;

typedef struct {
    const PinnProblem *problem;
    const Law *law;
    int batches, points;
    double *inputs;                  // [batches][time and state variables][PROGRAM_BATCH]
    double *matrix;                  // [unknowns + 2][equations * points]
    bool counts[PINN_MAX_STATES];    // which equations to match; all, until the caller says otherwise
    double leading[PINN_MAX_STATES]; // the root mean square of each equation's highest derivative terms
    double work;                     // as in Fit
} Matching;

// Samples the curve at about `points` times, where there are data if there are any. Allocates in `arena`.
bool matching_init(Matching *matching, const Law *law, const PinnCurve *curve, int points, Arena *arena);

// Sets `leading`, which every residual is measured against.
void matching_weigh(Matching *matching, const Guess *guess);

// The sum of squared residuals.
double matching_cost(Matching *matching, const Guess *guess);

// Moves the `free` unknowns by one Gauss-Newton step, within their bounds. Returns the cost that the step predicts.
double matching_step(Matching *matching, UnknownSet free, Guess *guess);

// Finds the best values of unknowns that each enter linearly, even if they multiply each other. Returns the cost.
double matching_solve_linear(Matching *matching, UnknownSet linear, Guess *guess);

// Descends in all `free` unknowns, of which `linear` enter linearly. Returns the cost.
double matching_polish(Matching *matching, UnknownSet free, UnknownSet linear, Guess *guess);

// The root mean square of an equation's derivative by a variable, over its leading terms'.
double matching_sensitivity(Matching *matching, int equation, int variable, const Guess *guess);

// How much the residuals differ between two guesses, as a share of the leading terms.
double matching_distance(Matching *matching, const Guess *a, const Guess *b);
