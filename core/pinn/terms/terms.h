// The terms that a law lacks: suggested after a fit, or found for a `?`. Also the smoothness of unknown functions.
#pragma once

#include "core/pinn/noise/noise.h"

typedef struct {
    const char *summary;
    PinnSource source; // the job's own, edited, with guesses for the unknowns that it adds
} PinnSuggestion;

typedef struct PinnSuggestions {
    Arena arena;
    int count;
    PinnSuggestion *items;  // best first
    const char *incomplete; // says which unknown the first moves by more than three standard errors, or NULL
} PinnSuggestions;

// For a fit that pinn_noise_fit has been through. False without memory. Free `suggestions` either way.
bool pinn_suggest(const PinnFit *fit, const PinnNoise *noise, PinnSuggestions *suggestions, Error *error);
void pinn_suggestions_free(PinnSuggestions *suggestions);

// A problem whose `?` and functions have been given their form.
typedef struct PinnDiscovery {
    Arena arena;
    PinnNoise *noise;      // in: where to put a random force, if only that explains the data; or NULL to try none
    PinnProblem *problem;  // owned; its source has the terms, and the functions' hidden units
    double *priors;        // [unknown_count] as in PinnFitOptions, or NULL without functions
    const char *ambiguous; // lists other terms that fit as well, or NULL
    const char *misfit;    // says that no terms on offer, or no functions, explain the data, or NULL
    size_t rival_count;    // the terms of the rival law that `ambiguous` speaks of
    const PinnTerm *rivals;
} PinnDiscovery;

// Whether a problem has a `?`, or a function that is not yet placed.
bool pinn_needs_discovery(const PinnProblem *problem);

// In place of pinn_fit for such a problem: returns the fit of `discovery->problem`, not yet estimated, which the caller
// frees before the discovery. NULL without memory. Free `discovery` either way.
PinnFit *pinn_discover(PinnProblem *problem, const PinnFitOptions *options, PinnDiscovery *discovery, Error *error);
void pinn_discovery_free(PinnDiscovery *discovery);
