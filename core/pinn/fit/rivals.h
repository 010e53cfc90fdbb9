// Picks the answer among a search's minima, and the distinct ones that fit as well.
#pragma once

#include "core/pinn/fit/search.h"

enum { MOST_RIVALS = 4 };

// Refines the minima that may matter, and reorders the candidates: the answer, then its rivals. Returns how many rivals
// there are. The search must have a candidate.
int rivals_choose(Search *search, double finest);

// A minimum that lies no more than this above the best fits as well.
double tie_in_chi2(const Shooting *shooting);
