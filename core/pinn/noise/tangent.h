// How a run's curve responds to its initial values and unknowns: the variational equations X' = (df/dz) X + df/dp,
// integrated along the curve.
#pragma once

#include "core/pinn/noise/rates.h"
#include "core/pinn/windows/work.h"

// Formulas to read at given times.
typedef struct {
    const Jacobian *formulas; // from rates_compile
    int first_formula, formula_count;
    size_t count;
    const double *times; // ascending
    double *values;      // [count][formula_count]
    double *columns;     // [count][formula_count][stride], zero on entry
    int stride;
    size_t done;
} Reading;

typedef struct {
    const Rates *rates;
    int run;
    const PinnCurve *curve;
    const double *parameters;
    int width;           // how many directions of change
    const int *column;   // [unknown_count]: the one in which each unknown changes by 1, or PINN_NONE
    const double *start; // [size][width]: X at the start of the run
    Work *work;
} Tangent;

// False without memory.
bool tangent_read(const Tangent *tangent, Reading *readings, int count);
