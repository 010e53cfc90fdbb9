// Seeded recordings of one state, and their way through the solver.
#pragma once

#include "core/base/random.h"
#include "core/pinn/solver.h"
#include "core/pinn/terms/terms.h"

enum { RECORDING_MAX_ROWS = 3000 };

// x'' = -damping x' - drag x'|x'| - stiffness x - cubic x^3 + drive cos(2 t + phase) + a white random force.
typedef struct {
    double damping, drag, stiffness, cubic, drive, phase, force;
    double start, span;
    size_t rows;
    double noise, memory; // of the sensor; the second is the correlation between neighbouring rows
} Swing;

typedef struct {
    size_t rows;
    double times[RECORDING_MAX_ROWS], values[RECORDING_MAX_ROWS];
} Recording;

void record_swing(const Swing *swing, uint64_t seed, Recording *recording);

typedef struct {
    PinnProblem *problem;
    PinnSolver *solver;
    PinnOutcome outcome;
} Solved;

// A source with one equation, and unknowns from a list such as "c k rest". It lives in `arena`.
PinnSource source_of(const char *equation, const char *unknowns, Arena *arena);

// Completes the problem, and takes it over.
Solved solve_completed(PinnProblem *problem);
// recordings: one of x for each run. `end` is that of the domain, or 0 for the data's.
Solved solve_recordings(const PinnSource *source, const Recording *recordings, double end);
void solved_free(Solved *solved);

const PinnEstimate *solved_estimate(const Solved *solved, const char *name);

#define assert_verdict_is(solved, expected)                                                                            \
    require((solved).outcome.judgement.verdict == (expected), "%s: %s",                                                \
            pinn_verdict_name((solved).outcome.judgement.verdict), (solved).outcome.judgement.summary)

// Within three standard errors.
#define assert_finds(solved, name, truth)                                                                              \
    assert_near(solved_estimate(&(solved), name)->value, truth, 3 * solved_estimate(&(solved), name)->error)
