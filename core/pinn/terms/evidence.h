// Chooses the sizes of the priors on functions' hidden weights, by their evidence (MacKay, 1992).
#pragma once

#include "core/pinn/problem/problem.h"

// The unknown that is a function's first hidden weight; the rest follow it.
static inline int first_hidden_weight(const PinnProblem *problem, int index) {
    const PinnFunction *function = &problem->source.functions[index];
    return pinn_problem_first_weight(problem, index) + pinn_function_weight_count(function) - function->unit_count;
}

// From a fit under priors of these `spreads` [unknown_count], with this `covariance` of its shared parameters. Changes
// the spreads, given a `usual` one for each function, and moves the parameters to where that linearisation puts them.
// `gain` is that move's, in deviance. False without memory.
bool evidence_maximise(const PinnProblem *problem, const double *covariance, const double *usual, double *spreads,
                       double *parameters, double *gain);
