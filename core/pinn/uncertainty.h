// How well the data and the conditions fix a solution, from the fit's linearisation.
#pragma once

#include "core/pinn/curve.h"
#include "core/pinn/problem.h"

// Half the width of the 95% interval around the curve, as a table. `count` is 0 when the data had no noise.
typedef struct {
    int states;
    size_t count;
    double *times;  // [count], ascending
    double *widths; // [count][states][2], for x and x'
} PinnBand;

// Interpolates the table. `order` is 0 or 1.
double pinn_band_at(const PinnBand *band, double time, int state, int order);

typedef struct {
    Arena arena;
    double stderrs[PINN_MAX_UNKNOWNS];    // NAN where there is none to give, as for an undetermined unknown
    bool undetermined[PINN_MAX_UNKNOWNS]; // other values fit as well
    bool at_bound[PINN_MAX_UNKNOWNS];     // held by its min or max
    bool loose_states[PINN_MAX_STATES];   // other curves of this state fit as well
    PinnBand band;
} PinnUncertainty;

// For a curve from any method; the Gauss-Newton solver has its own. Fails only without memory.
bool pinn_uncertainty_of_curve(PinnProblem *problem, const PinnCurve *curve, const double *unknowns,
                               PinnUncertainty *uncertainty, Error *error);
void pinn_uncertainty_free(PinnUncertainty *uncertainty);
