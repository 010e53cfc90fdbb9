// The minima that a search has found, and how good the best is.
#pragma once

#include "core/pinn/fit/search.h"

#define SAME_VALUE 0.02 // in the units of a step

const Path *search_best(const Search *search);

bool search_is_stopped(const Search *search);

bool values_agree(const Shooting *shooting, const double *a, const double *b, double share);

// Takes the path over. Of two descents to one minimum the first stays, and so does the first of two that tie exactly.
void pinn_search_offer(Search *search, Path *path, bool is_chosen);

double spread_cost(const Shooting *shooting);

double far_off_cost(const Shooting *shooting);

double hopeless_cost(const Search *search);

bool search_explains_data(const Search *search);

// The neighbours of such a minimum are worth less than fresh starts.
bool search_is_far_off(const Search *search);

// Where the errors are large, the cost is far from a parabola, and other minima may lie within reach.
bool search_errors_are_small(const Search *search);
