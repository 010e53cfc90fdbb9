// A first curve through a run's data, by local polynomial regression with its span chosen by cross-validation.
#pragma once

#include "core/pinn/problem/problem.h"
#include "core/pinn/windows/curve.h"

typedef struct {
    const PinnSeries *series;
    size_t span;  // rows in each regression
    double noise; // the scatter of a row about its neighbours, in the data's units
    double rate;  // the root mean square of the slope over the spread: a typical angular frequency
} SeriesSmoother;

typedef struct {
    const PinnProblem *problem;
    SeriesSmoother *series; // [series_count]
    int *of_state;          // [state_count] the series that measures its lowest derivative, or PINN_NONE
} Smoother;

// Takes a time that does not grow with the rows. False without memory.
bool smoother_init(Smoother *smoother, const PinnProblem *problem, int run, Arena *arena);

// Borrows the smoother. What no series shows, such as x where only x' is measured, is NAN.
PinnCurve smoother_curve(const Smoother *smoother);
