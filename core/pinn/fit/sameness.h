// Whether two sets of values give the very same law, as a phase does with 2π added, or w² with w's sign turned.
#pragma once

#include "core/pinn/fit/shooting.h"

// The equations, observables and conditions, at seeded states near the data that obey no law.
typedef struct {
    Shooting *shooting;
    Jacobian formulas;
    double times[PROGRAM_BATCH];
    double *states;              // [PROGRAM_BATCH][states][orders]
    double *values, *allowances; // [formulas][PROGRAM_BATCH]
    double *trial;               // [parameter_count]
} Sameness;

// False without memory.
bool sameness_init(Sameness *sameness, Shooting *shooting, Arena *arena);

// The laws may differ by what changes of `slack` [parameter_count] would do, or with NULL by rounding alone.
bool laws_are_same(Sameness *sameness, const double *a, const double *b, const double *slack);

// Rewrites parameters into the form that people expect of their law: positive where a sign is free, and phases within
// a half turn of zero or of their guess.
void choose_usual_form(Sameness *sameness, double *parameters);

// Looks for up to three pairs of unknowns that can be exchanged without changing the law, as the rates of two decays
// can, and exchanges them. False if there are none.
bool exchange_alike(Sameness *sameness, double *parameters);
