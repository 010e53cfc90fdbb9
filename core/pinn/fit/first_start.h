// A search's first start of its own, by gradient matching.
#pragma once

#include "core/pinn/fit/search.h"

// Leaves the best of a few matchings in the search's starts, and finds whether the problem is plain.
void match_first(Search *search);
