// The default method from start to end, one bounded step at a time: the law's `?` and functions, the fit, its noise
// model, the suggestions and the verdict. The steps depend on the problem and the options alone.
#pragma once

#include "core/pinn/verdict/verdict.h"

typedef struct {
    double tolerance; // 0 for the default, 1e-10
    bool white_noise; // plain weighted least squares, and no search for missing terms
    // An earlier fit to try first; either may be NULL. Both are copied.
    const PinnCurve *initial_curves;  // [run_count] of the same states, in the same order
    const double *initial_parameters; // [parameter_count], NAN where there is none
} PinnSolverOptions;

// All finite. The losses are mean squares, in units of the data's spread and of the equation's own terms.
typedef struct {
    bool done;
    double loss, data_loss, physics_loss;
    size_t windows;
} PinnProgress;

// Borrows from the solver.
typedef struct {
    const PinnFit *fit; // with its estimates; fit->problem is the final one, with its terms and placed functions
    const struct PinnNoise *noise;             // NULL under white noise, or when the fit did not get that far
    const struct PinnSuggestions *suggestions; // the same
    const struct PinnDiscovery *discovery;     // NULL without a `?`
    PinnJudgement judgement;
} PinnOutcome;

typedef struct PinnSolver PinnSolver;

// An upper estimate of the peak memory, the problem's copy of the data included.
size_t pinn_solver_memory(const PinnProblem *problem, size_t measurements, bool white_noise);

// Borrows the completed problem for the solver's life.
PinnSolver *pinn_solver_create(PinnProblem *problem, const PinnSolverOptions *options, Error *error);
void pinn_solver_destroy(PinnSolver *solver);

// Some tens of milliseconds of work. Fails only without memory: an equation that cannot be solved ends with `done`,
// and the verdict says why.
bool pinn_solver_step(PinnSolver *solver, PinnProgress *progress, Error *error);

// The best model so far: always finite, and valid until the next step. Early on it may cover part of the domain.
typedef struct {
    const PinnProblem *problem;
    const double *parameters;
    PinnNetwork *const *networks; // [run_count]
} PinnSolverModel;

PinnSolverModel pinn_solver_model(const PinnSolver *solver);

// A checkpoint, and its return into a solver that has taken no step.
void pinn_solver_save(const PinnSolver *solver, Buffer *out);
bool pinn_solver_restore(PinnSolver *solver, Bytes saved, Error *error);

// Ends training, at any step, and judges the best model so far.
bool pinn_solver_finish(PinnSolver *solver, PinnOutcome *outcome, Error *error);
