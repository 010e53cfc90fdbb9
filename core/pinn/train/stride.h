// Trains one window on its own: Newton's method on the equations at Gauss points, from known values at its start.
#pragma once

#include "core/pinn/train/collocation.h"

// The points at which a stride looks for a break, as fractions of its width.
enum { STRIDE_PROBES = 14 };

typedef struct {
    const PinnProblem *problem;
    Law law;
    Program *rounding; // a bound on each residual's rounding error
    bool has_breaks;
    Units units;
    int gauss_count;
    double fractions[CELL_POINTS];
    double probes[STRIDE_PROBES]; // ascending
    UnitTable by_u, by_time;
    double *matrix;                                // [size][size], for size up to states * WINDOW_UNITS
    double floors[PINN_MAX_STATES];                // no state's scale is taken to be smaller
    double weights[PINN_MAX_STATES][WINDOW_UNITS]; // the result
} Stride;

// Scaled residuals; infinite where they are not finite numbers.
typedef struct {
    double trained;   // the largest at the Gauss points
    double untrained; // the largest at the two ends
} StrideError;

bool stride_init(Stride *stride, PinnProblem *problem, const double *unknowns, bool has_breaks, Arena *arena);

// start: [states][PINN_ORDERS]. A negative width goes back in time. Gives up once `tolerance` is out of reach.
StrideError stride_train(Stride *stride, double time, double width, const double *start, double tolerance);
