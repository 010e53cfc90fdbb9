// The windowed network: one small tanh network at each knot, blended smoothly into its neighbours' (the finite-basis
// PINN of Moseley, Markham and Nissen-Meyer, 2023). Only the output weights are trained.
//
// Window k spans the cells on both sides of knot k. A knot given twice is a break: the empty cell between the two
// lets derivatives jump there.
#pragma once

#include <stdbool.h>

#include "core/pinn/curve.h"
#include "core/pinn/units.h"

typedef struct {
    int states;
    size_t windows;  // at least 2
    double *knots;   // [windows], ascending
    double *weights; // [windows][states][WINDOW_UNITS]
    Units units;
} PinnNetwork;

// Knots and weights start at zero; to load a network, fill them in and check it. NULL without memory.
PinnNetwork *pinn_network_create(int states, size_t windows);
void pinn_network_free(PinnNetwork *network);

// Whether all numbers are finite, the knots ascend, and no window is empty.
bool pinn_network_is_valid(const PinnNetwork *network);

// Borrows the network. Beyond the outer knots the curve stays at its end values.
PinnCurve pinn_network_curve(const PinnNetwork *network);

PinnNetwork *pinn_network_copy(const PinnNetwork *network);

// A network on these knots that follows a curve. NULL without memory.
PinnNetwork *pinn_network_from_curve(int states, const double *knots, size_t windows, const PinnCurve *curve);

static inline double *pinn_network_weights(const PinnNetwork *network, size_t window, int state) {
    return network->weights + (window * network->states + state) * WINDOW_UNITS;
}

static inline double pinn_network_width(const PinnNetwork *network, size_t cell) {
    return network->knots[cell + 1] - network->knots[cell];
}

// The cell that holds a time, or the nearest; never a break.
size_t pinn_network_cell(const PinnNetwork *network, double time);

// What each weight of a cell's two windows adds to the curve, at the given fractions of the way across the cell.
void pinn_network_tabulate(const PinnNetwork *network, size_t cell, const double fractions[CELL_POINTS], int orders,
                           UnitTable tables[2]);

// The training points of a cell (0 to windows - 2), for drawing. Returns how many: none in a break.
int pinn_network_collocation(const PinnNetwork *network, size_t cell, double times[CELL_POINTS]);
