// The hidden layer that every window shares: 1, u, and ten tanh(u / 8 + b) with b even in [-1, 1], for u in [-1, 1].
//
// Those units are so alike that weights on them would cancel to nothing in float64. So a fixed linear layer mixes them
// into twelve that are nearly orthogonal: mixed unit n is the Chebyshev polynomial T_n plus a short tail of higher
// ones. Stored weights refer to the mixed units, so none of this may change without a new version of the stored layout.
// Windows with more than twelve units, for equations beyond the fourth order, have the plain polynomials.
#pragma once

#include "core/pinn/problem/problem.h"

enum {
    WINDOW_UNITS = 12,
    UNIT_TAIL = 12,  // terms after which a tail is below rounding error
    CELL_POINTS = 8, // collocation points in a cell
    MOST_TERMS_OF_CELL = CELL_POINTS + PINN_MAX_FREEDOM,
};

typedef struct {
    double tails[UNIT_TAIL][WINDOW_UNITS];     // [m][n]: the share of T_(WINDOW_UNITS + m) in mixed unit n
    double points[CELL_POINTS];                // of the Radau IIA rule on (0, 1], ascending; the last is 1
    double to_terms[CELL_POINTS][CELL_POINTS]; // [n][point]: from values there to their interpolant's term n
} Basis;

const Basis *basis(void);

// A window's output as a Chebyshev series in u. Returns the number of terms, at most MOST_TERMS_OF_CELL.
int basis_series(const double *weights, int units, double *terms);

void basis_interpolate(const double values[CELL_POINTS], double terms[CELL_POINTS]);
