// The ways from a start to a minimum.
#pragma once

#include "core/pinn/fit/path.h"

// Rough minima, whose costs compare with one another.

// Fits the data near the anchor first, then ever more of them. `cycles` sets the first reach. With `nodes_first`, the
// unknowns wait until the nodes suit them. Gives up, with an infinite cost, when part of the data costs `hopeless`.
typedef struct {
    double cycles, hopeless;
    bool nodes_first;
} Growing;

void descend_growing(Shooting *shooting, Path *path, const Growing *growing);

// Starts from many short segments on the guide, loosely joined, and tightens the joints (penalty continuation).
// Dense ones serve data that are too sparse to show how fast the states move.
void descend_tracking(Shooting *shooting, Path *path, const double *parameters, const Guide *guide, bool is_dense);

// Roughly, with one parameter held. Returns whether the cost comes down to `hopeless`.
bool descend_holding(Shooting *shooting, Path *path, int held, double hopeless);

// On all the data at once.
void descend_whole(Shooting *shooting, Path *path);

// Sets the shooting up for these.
void descents_begin_rough(Shooting *shooting);

// The minimum itself: on every row, with firm joints, and with as fine a tolerance as the misfit calls for, down to
// `finest`.
void descend_finely(Shooting *shooting, Path *path, double finest);

// Sets the shooting up as that leaves it.
void descents_begin_fine(Shooting *shooting, const Path *path, double finest);

// The measurements and priors, less what a fit takes from them.
double spare_measurements(const Shooting *shooting);

// What one unit of chi-square is in a path's cost: the variance of its rows, or what the tolerance leaves of it.
double path_variance(const Shooting *shooting, const Path *path);
