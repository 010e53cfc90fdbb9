// Turns a law, run at a batch of points, into scaled rows of a Newton system. Marching and fitting both use it.
#pragma once

#include "core/pinn/law.h"
#include "core/pinn/units.h"

// A range is never taken to be smaller than this share of the peak.
#define LEAST_RANGE 1e-3

// The size that each derivative of each state has in a cell.
typedef struct {
    double of[PINN_MAX_STATES][PINN_ORDERS];
} Sizes;

// What a state does at the law's first `count` points.
typedef struct {
    double range, peak, peak_slope;
} Extent;

Extent collocation_extent(const Law *law, int state, int count);

// Sizes for a state of the given scale in a cell of the given width. A residual r changes the slope by r * width, so in
// a cell far narrower than the time over which the state changes, that time (up to `longest`) sets the slope's size.
void collocation_sizes(int order, double scale, double peak_slope, double width, double longest,
                       double sizes[PINN_ORDERS]);

// The size of a residual's terms: the sum of |dr/dx| times the size of x, averaged over `count` points.
double collocation_term_size(const Law *law, int index, const Sizes *sizes, int count);

// Writes the derivatives of `count` weighted residuals by one state's first `units` weights.
// columns: [units][stride], from the first row.
void collocation_columns(const Law *law, int index, int state, const UnitTable *table, const double *row_weights,
                         int count, int units, double *columns, int stride);
