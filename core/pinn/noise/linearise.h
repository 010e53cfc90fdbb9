// Makes a Design of a problem, about curves that obey its equations.
#pragma once

#include "core/pinn/fit/fit.h"
#include "core/pinn/noise/design.h"
#include "core/pinn/noise/tangent.h"

// Where to linearise. Borrowed for as long as the result is used.
typedef struct {
    PinnProblem *problem;
    const PinnCurve *curves; // [run_count]
    const double *parameters;
    const bool *on_trial; // [unknown_count], of shared unknowns; or NULL
    const double *priors; // [unknown_count] as in PinnFitOptions, or NULL
    double prior_level;   // the level of noise that the priors were weighed against
    bool frees_bounds;    // else a parameter that stands at a bound has no column
    bool is_rough;        // its noise serves to compare laws, and gives no errors
    Work *work;
} FitPoint;

typedef struct {
    Rates rates;
    Design design;     // its unknowns are the problem's parameters
    Tangent *tangents; // [run_count]; their directions are the design's columns
} Linearisation;

// Everything lives in `arena`, and `it` must stay where it is. False without memory, and when the fit has no
// linearisation of this kind: then the arena has not failed.
bool linearise(Linearisation *it, const FitPoint *point, Arena *arena);

// Gives each unknown in use a column of a run, after `first` others of its own and the first `first_shared` shared
// ones, and fills in the design's lists of unknowns. Returns [unknown_count] columns, or NULL without memory.
int *design_number_columns(Design *design, const FitPoint *point, int run, int first, int first_shared, Arena *arena);

// The prior's Gram matrix, once the columns are numbered. False without memory.
bool design_add_priors(Design *design, const FitPoint *point, Arena *arena);
