// The least-squares problem for all windows and unknowns at once, and one Gauss-Newton iteration on it.
//
// A data row is a misfit over its series' spread. A physics row is a residual over the size of its equation's terms,
// times `weight`; at a weight of 1, a cell's physics counts as much as its share of the data.
#pragma once

#include "core/pinn/switches.h"
#include "core/pinn/train/banded.h"
#include "core/pinn/train/collocation.h"
#include "core/pinn/train/observations.h"

// Residuals that a polynomial of this many terms cannot follow across a cell come from the cell being too wide.
enum { SMOOTH_TERMS = 6 };

// A fitted state's range is never taken to be smaller than this share of its peak.
#define LEAST_FITTED_RANGE 2e-5

// Sums of squared rows.
typedef struct {
    double data, physics; // conditions count as physics
    double rough;         // the part of `physics` that only narrower cells can lower
    double worst;         // the largest scaled residual of a cell or a condition, without its rough part
    double misplaced;     // the largest scaled error from a break not being quite at its jump
    size_t undefined;     // points at which an equation gives no number
} FitCost;

// What the rows of one state's equation were divided by in a cell. They stay fixed during a line search.
typedef struct {
    double sizes[PINN_ORDERS], term_size;
    double strictness; // how much smaller than `term_size` a residual must be to leave the equation's own states right
} CellScale;

// How far the unknowns may step. A step is judged at the next iteration, by the cost with the windows refitted: the
// cost straight after it is mostly second-order error times the weight.
typedef struct {
    double radius, last_length;   // in natural units
    double cost_before, promised; // around the last step; both 0 once the weight or the cells have changed
} Trust;

// Everything that is laid out afresh when the knots change.
typedef struct {
    Arena arena;
    Banded banded;
    Observations observations[PINN_MAX_SERIES];
    CellScale *scales;     // [cells][states]
    double *roughness;     // [cells], the rough part of the scaled residual
    double *step, *before; // [windows][states][WINDOW_UNITS]
    UnitTable tables[2];   // at the Gauss points of a cell with these `widths`, and of any like it
    double widths[3];      // of the cell before, the cell, and the cell after
} FitMesh;

typedef struct {
    Arena arena;
    PinnProblem *problem;
    Law equations, conditions;
    const Law *law; // the physics in force: `equations`, or a stand-in that only smooths
    Switches switches;
    double points[CELL_POINTS], root_weights[CELL_POINTS], smooth_shapes[SMOOTH_TERMS][CELL_POINTS];
    double series_weights[PINN_MAX_SERIES];
    double stated_noise; // in the units of the data rows, or 0 when no sigma was given

    PinnNetwork *network;
    double unknowns[PINN_MAX_UNKNOWNS];
    double scales[PINN_MAX_STATES];       // each state's range
    double time_scales[PINN_MAX_STATES];  // the time it takes to cross half of that at its fastest
    double least_scales[PINN_MAX_STATES]; // the size down to which it must be followed, or INFINITY
    double weight, density, base_width;   // density: the root of the measurements in a cell of `base_width`
    double ridges[PINN_MAX_STATES];       // damping of each state's steps, beyond the least
    Trust trust;
    UnknownSet held;     // take no steps
    bool follows_breaks; // there is a break wherever the equations switch

    FitMesh mesh;
    double condition_sizes[PINN_MAX_CONDITIONS];
    // Each unknown's natural unit: the change that alters an equation by as much as its terms, or 0 if none does.
    double units[PINN_MAX_UNKNOWNS];
    FitCost cost;
    double work; // so far, in about microseconds, but the same on any machine
} Fit;

typedef struct {
    bool stuck;            // nothing along the step was any better
    double curve;          // the largest change the full step makes to a state, over its scale
    double unknowns;       // the length of the unknowns' step, in their natural units
    double predicted_cost; // after the full step, were the problem linear
} FitMove;

// A Fit must not move after this. False without memory; free it either way.
bool fit_init(Fit *fit, PinnProblem *problem);
void fit_free(Fit *fit);

// The most windows that fit the memory set aside for a problem.
size_t fit_max_windows(const PinnProblem *problem, size_t measurements);
size_t fit_memory(const PinnProblem *problem, size_t measurements);

// Takes over a network, which must span the data and the conditions. False without memory, which NULL stands for.
bool fit_adopt(Fit *fit, PinnNetwork *network);

// Sets `density` and `base_width` for this many even cells across the network.
void fit_set_resolution(Fit *fit, size_t cells);

// Sets `scales` and `time_scales` from the network.
void fit_rescale(Fit *fit);

// Sets `cost` for the current weights and unknowns. `linearising` also chooses the scales and factors the Jacobian.
void fit_assemble(Fit *fit, bool linearising);

// Makes `mesh.tables` those of a cell.
void fit_tabulate(Fit *fit, size_t cell);

FitMove fit_iterate(Fit *fit);

// What linearising adds to `work`.
double fit_iteration_work(const Fit *fit);

// Changes the physics weight.
void fit_reweigh(Fit *fit, double weight);

// The least damping of a state's steps, on a change of its whole scale everywhere.
double fit_least_ridge(const Fit *fit);

// The data's noise in the units of the data rows, from `cost`; 0 when there are no measurements to spare.
double fit_noise(const Fit *fit);
double fit_spare_measurements(const Fit *fit);

static inline double fit_total(FitCost cost) {
    return cost.data + cost.physics;
}
