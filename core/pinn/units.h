// The hidden layer that every window shares: 1, u, and ten tanh(u / 8 + b) with b even in [-1, 1], for u in [-1, 1].
//
// Those units are so alike that weights on them would cancel to nothing in float64. So a fixed linear layer mixes them
// into twelve that are nearly orthogonal: mixed unit n is the Chebyshev polynomial T_n plus a short tail of higher ones.
// Stored weights refer to the mixed units, so none of this may change without a new version of the stored layout.
#pragma once

enum {
    WINDOW_UNITS = 12,
    UNIT_TAIL = 12,   // terms after which a tail is below rounding error
    CELL_POINTS = 16, // collocation points in a cell
};

typedef struct {
    double tails[UNIT_TAIL][WINDOW_UNITS]; // [m][n]: the share of T_(WINDOW_UNITS + m) in mixed unit n
} Units;
