// What a finished PINN job reports.
#pragma once

#include "api/pinn/data.h"
#include "core/pinn/solver.h"

extern const Option PINN_RESULT;

// A new object of that shape.
json_t *pinn_result(const json_t *spec, const PinnData *data, const PinnOutcome *outcome, Error *error);

// Its parts. Each is new, and NULL without memory.

// Of one run, or with PINN_NONE those that all runs share.
json_t *pinn_result_unknowns(const PinnFit *fit, int run);
json_t *pinn_result_derived(const PinnFit *fit, int run);
json_t *pinn_result_correlation(const PinnFit *fit);
// A list: for each run, then for all together, an object of each series' noise.
json_t *pinn_result_noise(const PinnOutcome *outcome);
json_t *pinn_result_terms(const PinnFit *fit);
json_t *pinn_result_law(const PinnFit *fit);
json_t *pinn_result_suggestions(const json_t *spec, const PinnOutcome *outcome);
json_t *pinn_result_alternatives(const json_t *spec, const PinnOutcome *outcome);
