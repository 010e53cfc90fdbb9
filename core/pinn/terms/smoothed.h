// The data of every run, smoothed without any help from the equations.
#pragma once

#include "core/pinn/fit/smoother.h"
#include "core/pinn/terms/subsets.h"

typedef struct {
    Smoother *smoothers; // [run_count]
    PinnCurve *curves;   // [run_count]
} SmoothedData;

// False without memory.
bool smoothed_init(SmoothedData *data, const PinnProblem *problem, Arena *arena);

// The chi2 of a fit that leaves only the scatter of each row about its neighbours.
double smoothed_chi2(const SmoothedData *data, const PinnProblem *problem);

// Up to `most` times, evenly spread over the rows of a run's longest series. Returns how many.
size_t run_sample_times(const PinnRun *run, size_t most, double *times);

// One equation along the smoothed data, averaged over overlapping windows of time, which takes out most of the noise
// of the derivatives (the weak form of Messenger and Bortz, 2021).
typedef struct {
    PinnProblem *problem;
    const double *parameters;
    int equation;
    const int *unknowns; // [count]: those of the candidates
    int count;
} WeakForm;

// The candidates' evidence, with the problem's other unknowns fitted. Its freedom is 0 when the data do not show all
// that the equation uses. False without memory.
bool smoothed_evidence(const SmoothedData *data, const WeakForm *form, Arena *arena, Evidence *evidence);
