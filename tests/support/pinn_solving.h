// Poses, solves and judges PINN problems on the core alone.
#pragma once

#include "core/pinn/solver.h"
#include "tests/support/test.h"

enum { POSED_MOST = 6 };

// Lists end at their first empty entry.
typedef struct {
    const char *equations[POSED_MOST], *conditions[POSED_MOST];
    double domain[2];
    const char *unknowns[POSED_MOST];
    PinnConstant constants[POSED_MOST];
    PinnFormula reference;
} Posed;

// Measurements of a solution that the checking integrator supplies.
typedef struct {
    double truth[POSED_MOST];       // of the unknowns
    double start[POSED_MOST][2];    // each state and its slope where the domain starts
    const char *series[POSED_MOST]; // "x" if empty
    size_t count;                   // of even times across the domain
    double noise;                   // in the series' units
    double gap[2];                  // no measurements between these times
    bool states_sigma;
    uint64_t seed;
} Experiment;

typedef struct {
    PinnProblem *problem;
    PinnSolver *solver;
    const PinnFit *fit;
    PinnJudgement judgement;
    int steps;
} Solved;

// NULL, with the error, when the text is refused.
PinnProblem *try_pose(const Posed *posed, Error *error);

// Not yet complete, so data can be added.
PinnProblem *pose(const Posed *posed);
void add_series(PinnProblem *problem, const char *name, const double *times, const double *values, size_t count,
                double sigma);
void add_measurements(PinnProblem *problem, const Posed *posed, const Experiment *experiment);

// `domain` may be NULL.
void complete(PinnProblem *problem, const double *domain);

// Completes the problem and takes it over. Checks on the way that every step's model and losses are finite.
Solved solve_problem(PinnProblem *problem, const double *domain, const PinnSolverOptions *options);

// Under white noise. `experiment` may be NULL.
extern const PinnSolverOptions WHITE;
Solved solve(const Posed *posed, const Experiment *experiment);
void solved_destroy(Solved *solved);

double solved_at(const Solved *solved, double time, int state, int order);
void assert_verdict(const Solved *solved, PinnVerdict verdict);

// Each unknown lies within its 95% interval stretched by half (about three standard errors), or within a millionth.
void assert_recovers(const Solved *solved, const double *truth);
