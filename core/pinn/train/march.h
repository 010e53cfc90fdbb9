// Carries a solution from one time to the ends of the domain, training a window at a time, each as wide as it can be.
#pragma once

#include "core/pinn/network.h"
#include "core/pinn/verdict.h"

typedef struct March March;

// Continues `core` outward from both its ends or, when it is NULL, the `start` ([states][PINN_ORDERS]) that the
// conditions give. Borrows the problem and the core. NULL without memory.
March *march_create(PinnProblem *problem, const double *unknowns, const PinnNetwork *core, const double *start,
                    double tolerance, size_t max_windows);
void march_destroy(March *march);

// Goes on for some milliseconds. False without memory.
bool march_advance(March *march, bool *done);

// Everything so far, the core included, as one network. NULL without memory.
PinnNetwork *march_network(const March *march);

// The mean square of the scaled residuals between the points trained on.
double march_loss(const March *march);

PinnObstacle march_obstacle(const March *march);
