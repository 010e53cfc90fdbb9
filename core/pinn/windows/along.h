// A problem's formulas along a trained curve, in memory that does not grow with the number of times.
#pragma once

#include "core/pinn/problem/problem.h"
#include "core/pinn/windows/curve.h"

typedef struct {
    const PinnProblem *problem;
    int run;
    const PinnCurve *curve;
    const double *parameters;
} PinnPath;

// values: [formula_count][count]. False without memory.
bool pinn_along(const PinnPath *path, const Expression *formulas, int formula_count, const double *times, size_t count,
                double *values);

// misfit: [series->count], the measurements minus what the curve makes of them. False without memory.
bool pinn_misfit_along(const PinnPath *path, const PinnSeries *series, double *misfit);
