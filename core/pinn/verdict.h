// Whether to believe a solution, judged by an integrator that shares nothing with either training method.
#pragma once

#include "core/pinn/uncertainty.h"

typedef enum { PINN_OK, PINN_NOT_CONVERGED, PINN_POOR_FIT, PINN_CHAOTIC, PINN_UNIDENTIFIABLE } PinnVerdict;

// "ok", "not_converged", …
const char *pinn_verdict_name(PinnVerdict verdict);

// How far a curve may stray from an exact solution, as a share of the state's size.
#define PINN_TOLERANCE_GAUSS_NEWTON 1e-6
#define PINN_TOLERANCE_ADAM 0.05

// Why training could not cover the domain.
typedef struct {
    const char *reason; // a clause such as "the solution grows without bound", or NULL when nothing went wrong
    double time;
} PinnObstacle;

typedef struct {
    PinnCurve curve;
    const double *unknowns;
    const PinnUncertainty *uncertainty;
    double tolerance;
    PinnObstacle obstacle;
    bool unsettled; // training ended while the unknowns were still far from their best
} PinnSolution;

// Every number is finite, or NAN for "does not apply".
typedef struct {
    PinnVerdict verdict;
    char summary[1024];  // what happened, and what to try
    double data_rms;     // over all series, in the data's units
    double residual_rms; // of the equations as written, at times not trained on
    double relative_l2;  // against the references
    double trust_until;  // with `chaotic`, and with `not_converged` when the curve is right up to some time
} PinnJudgement;

// Takes bounded time. Fails only without memory.
bool pinn_judge(PinnProblem *problem, const PinnSolution *solution, PinnJudgement *judgement, Error *error);
