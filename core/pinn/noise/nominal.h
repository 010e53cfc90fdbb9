// A run's nominal path: states at nodes that need not obey the equations, and the StateSpace of deviations from it.
// The nodes are the run's rows, conditions and ends, with more between those that lie far apart.
#pragma once

#include "core/pinn/noise/kalman.h"
#include "core/pinn/noise/rates.h"
#include "core/pinn/windows/network.h"

typedef double Lanes[PROGRAM_BATCH];

// Carries states from node to node, a batch at a time.
typedef struct {
    const Rates *rates;
    Jacobian slopes;      // of the highest derivatives, by the states alone
    Jacobian *conditions; // [run_count]
    Lanes *scratch;
} Flow;

typedef struct {
    int run;
    StateSpace space;  // one force on each state's highest derivative
    size_t node_count; // the space may be cut short to fewer
    size_t last_seen;  // the node of the last observation
    double *states;    // [nodes][size]
    double *residuals; // [observations]
    double *jumps;     // [nodes][states]: what a switch within the next interval may add to the state's last component
    double *boosts;    // the same: what the diffusions are raised by, as a share
    double rate;       // the fastest along the path, which sets the steps between nodes
} NominalPath;

// These two are false without memory, and when the system is too large or too stiff for a filter: then the arena has
// not failed.
bool flow_init(Flow *flow, const Rates *rates, Arena *arena);
bool nominal_init(NominalPath *path, const Flow *flow, int run, const PinnCurve *curve, const double *parameters,
                  Arena *arena);

// Sets `rate`. False when the steps would be too many.
bool nominal_survey(NominalPath *path, const Flow *flow, const double *parameters);

// Fills in the space and the residuals.
void nominal_linearise(NominalPath *path, const Flow *flow, const double *parameters);

// Where dry friction reverses, the moment is not known, and the equations say little. Lets the force be that much
// larger around each such jump in the last linearisation, and rescales its space. forces: [states].
void nominal_loosen_jumps(NominalPath *path, const double *forces);

// Lets the equations alone carry the states on from the last observation.
void nominal_forecast(NominalPath *path, const Flow *flow, const double *parameters);

// Runs formulas from rates_compile at up to PROGRAM_BATCH nodes. Their parameters must be set.
void nominal_run(const NominalPath *path, const Rates *rates, const Jacobian *formulas, const size_t *nodes, int count);

// The root mean square of each component about its mean, or its magnitude if it is constant. sizes: [size].
void nominal_sizes(const NominalPath *path, double *sizes);

// How far the states are from obeying the equations between two nodes, at most, as a share of their sizes.
double nominal_largest_defect(const NominalPath *path);

// A network through the states. NULL without memory.
PinnNetwork *nominal_network(const NominalPath *path, const Flow *flow, const double *parameters);
