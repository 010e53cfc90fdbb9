// The windowed network: one small tanh network at each knot (the finite-basis PINN of Moseley, Markham and
// Nissen-Meyer, 2023). Only the output weights are trained.
//
// Window k spans the cells on both sides of knot k, and is blended smoothly into its neighbours. A knot given twice is
// a break, which no window crosses. The trainer breaks at every knot, and joins the cells by their end values instead.
#pragma once

#include <stdbool.h>

#include "core/pinn/windows/basis.h"
#include "core/pinn/windows/curve.h"

typedef struct {
    int states;
    int orders;      // derivatives that its curve gives, with the state itself
    int units;       // of a window: pinn_network_units(orders)
    size_t windows;  // at least 2
    double *knots;   // [windows], ascending
    double *weights; // [windows][states][units]
} PinnNetwork;

// Twelve, up to equations of the fourth order.
int pinn_network_units(int orders);

// Knots and weights start at zero; to load a network, fill them in and check it. NULL without memory.
PinnNetwork *pinn_network_create(int states, int orders, size_t windows);
PinnNetwork *pinn_network_copy(const PinnNetwork *network);
void pinn_network_free(PinnNetwork *network);

// Whether all numbers are finite, the knots ascend, and no window is empty.
bool pinn_network_is_valid(const PinnNetwork *network);

// Borrows the network. Beyond the outer knots the curve stays at its end values.
PinnCurve pinn_network_curve(const PinnNetwork *network);

// A network that interpolates a curve's values on each cell between `count` knots; repeated knots count once.
// NULL without memory.
PinnNetwork *pinn_network_from_curve(int states, int orders, const double *knots, size_t count, const PinnCurve *curve);

// The training points of a cell (0 to windows - 2), for drawing. Returns how many: none in a break.
int pinn_network_collocation(const PinnNetwork *network, size_t cell, double times[CELL_POINTS]);

static inline double *pinn_network_weights(const PinnNetwork *network, size_t window, int state) {
    return network->weights + (window * network->states + state) * network->units;
}
