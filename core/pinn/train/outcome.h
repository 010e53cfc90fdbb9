// A finished descent, and how two of them compare.
#pragma once

#include "core/pinn/judge/misfit.h"
#include "core/pinn/train/fit.h"
#include "core/pinn/train/matching.h"

// A misfit below this share of the data's spread is rounding error.
#define EXACT_SHARE 1e-7

// Differences in chi-square: under the first, two fits are equally good; under the second, neither is ruled out.
#define TIE_GAP 0.02
#define RIVAL_GAP 6

typedef struct {
    Guess unknowns;
    FitCost cost;
    double noise;
    int negatives; // among the unknowns, angles aside
    bool succeeded;
    bool outruns_data; // some state turns round more often than it was measured
} Outcome;

// An outcome with all that it takes to put a fit back there.
typedef struct {
    Outcome outcome;
    Misfit misfit;
    PinnNetwork *network;
    double weight, density, base_width, least_scales[PINN_MAX_STATES];
    bool follows_breaks;
} KeptFit;

int count_negatives(const Fit *fit, UnknownSet angles);
Outcome outcome_of(const Fit *fit, UnknownSet angles);

// How far a cost lies above the outcome's, in chi-square.
double outcome_gap(const Outcome *outcome, double cost);
bool outcome_is_better(const Outcome *outcome, const Outcome *best);

// These are false without memory. Keeping replaces what was kept; restoring hands the network over to the fit.
bool keep_fit(KeptFit *kept, const Fit *fit, const Outcome *outcome);
bool restore_fit(KeptFit *kept, Fit *fit);

// Makes unknowns positive where their sign makes no difference, alone as in w^2 or together as in 2*zeta*w.
void prefer_positive(Fit *fit);
