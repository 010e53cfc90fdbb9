// A stored job at one step, opened for a query and sampled at chosen times.
#pragma once

#include "api/pinn/context.h"
#include "api/pinn/method.h"

enum { PINN_SHOWN_ORDERS = 2 }; // x and x'

// Arrays live in the problem's arena.
typedef struct {
    const QueryInput *input;
    PinnProblem *problem; // its series are the stored ones
    PinnModel model;
    const json_t *result; // NULL unless the model is the final one
    PinnBand band;        // empty unless it is, and obeys the equations

    // Set by pinn_view_sample; each array is [count].
    size_t count;
    const double *times;
    const double *values; // [count][states][PINN_ORDERS]
    struct {
        double *value[PINN_SHOWN_ORDERS];
        double *lower[PINN_SHOWN_ORDERS], *upper[PINN_SHOWN_ORDERS]; // NULL without a band
        double *reference;                                           // NULL without one
    } states[PINN_MAX_STATES];
} PinnView;

// Close the view either way.
bool pinn_view_open(const QueryInput *input, PinnView *view, Error *error);
void pinn_view_close(PinnView *view);

// Borrows the times.
bool pinn_view_sample(PinnView *view, const double *times, size_t count, Error *error);

// Samples evenly between the query's `from` and `to`, at its number of `points` or at enough to draw the curve.
bool pinn_view_sample_evenly(PinnView *view, Error *error);

// These return nothing, and set the arena's `failed`, without memory.
PinnTimes pinn_view_collocation(PinnView *view);
// [states][count]: each equation's left side minus its right, at the sampled times.
const double *pinn_view_equation_residuals(PinnView *view);
// [series->count]: the measurements minus the curve.
const double *pinn_view_misfit(PinnView *view, const PinnSeries *series);
