// The hidden layer that every window shares: 1, u, and ten tanh(u / 8 + b) with b even in [-1, 1], for u in [-1, 1].
//
// Those units are so alike that weights on them would cancel to nothing in float64. So a fixed linear layer mixes them
// into twelve that are nearly orthogonal: mixed unit n is the Chebyshev polynomial T_n plus a short tail of higher
// ones. Stored weights refer to the mixed units, so none of this may change without a new version of the stored layout.
#pragma once

#include "core/pinn/problem.h"

enum {
    WINDOW_UNITS = 12,
    UNIT_TAIL = 12,   // terms after which a tail is below rounding error
    CELL_POINTS = 16, // collocation points in a cell
};

typedef struct {
    double tails[UNIT_TAIL][WINDOW_UNITS]; // [m][n]: the share of T_(WINDOW_UNITS + m) in mixed unit n
} Units;

// Each mixed unit, and its first two derivatives, at CELL_POINTS points.
typedef struct {
    double at[PINN_ORDERS][WINDOW_UNITS][CELL_POINTS];
} UnitTable;

// One window's output for one state, as a Chebyshev series in u.
typedef struct {
    double terms[WINDOW_UNITS + UNIT_TAIL];
} UnitSum;

void units_init(Units *units);

// Fills in the first `orders` derivatives, taken by a time in which u grows at `rate`.
void units_tabulate(const Units *units, const double u[CELL_POINTS], double rate, int orders, UnitTable *table);

// Adds the weighted sum of one derivative of the units to `sums`.
void unit_table_apply(const UnitTable *table, int order, const double weights[WINDOW_UNITS], double sums[CELL_POINTS]);

UnitSum units_sum(const Units *units, const double weights[WINDOW_UNITS]);
void unit_sum_evaluate(const UnitSum *sum, double u, double rate, double derivatives[PINN_ORDERS]);

// The Gauss-Legendre rule on [0, 1], ascending, for up to CELL_POINTS points.
void gauss_rule(int count, double *points, double *weights);
