// Trains the windowed network and the unknowns together by Gauss-Newton, one bounded step at a time.
//
// The steps depend on the problem and the options alone. To resume, create the solver again and repeat as many steps.
#pragma once

#include "core/pinn/network.h"
#include "core/pinn/verdict.h"

enum { PINN_SOLVER_MAX_STEPS = 2000 }; // it is always done by then

typedef struct {
    double tolerance; // on the scaled residual; 0 for the default, 1e-10
    // An earlier fit to try first; either may be NULL. Both are read only while the solver is created.
    const PinnCurve *initial_curve; // of the same states, in the same order
    const double *initial_unknowns; // [unknown_count], NAN where there is none
} PinnSolverOptions;

// All finite. The losses are mean squares, in units of the data's spread and of the equation's own terms.
typedef struct {
    bool done;
    double loss, data_loss, physics_loss;
    size_t windows;
} PinnProgress;

typedef struct PinnSolver PinnSolver;

// An upper estimate of the peak memory, the problem's copy of the data included.
size_t pinn_solver_memory(const PinnProblem *problem, size_t measurements);

// Borrows the completed problem for the solver's life.
PinnSolver *pinn_solver_create(PinnProblem *problem, const PinnSolverOptions *options, Error *error);
void pinn_solver_destroy(PinnSolver *solver);

// One Gauss-Newton iteration, or a stretch of marching. Fails only without memory: an equation that cannot be solved
// ends with `done`, and the verdict says why. The last step's model is the best, whatever the earlier losses were.
bool pinn_solver_step(PinnSolver *solver, PinnProgress *progress, Error *error);

// The model as it stands: always finite, and valid until the next step. Early on it may cover part of the domain.
const PinnNetwork *pinn_solver_network(const PinnSolver *solver);
const double *pinn_solver_unknowns(const PinnSolver *solver);

// Ends training, at any step, and describes the model for pinn_judge. `solution` borrows from the solver.
bool pinn_solver_finish(PinnSolver *solver, PinnSolution *solution, Error *error);
