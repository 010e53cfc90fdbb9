// Fits each run by itself, as a start for all together. Runs with rates of their own can each go wrong in their own
// way, and no one start suits them all.
#pragma once

#include "core/pinn/fit/search.h"

// Fills in networks [run_count], which the caller frees, and the starts' parameters. False if the runs do not fit
// alone either.
bool fit_runs_alone(Search *search, PinnNetwork **networks);
