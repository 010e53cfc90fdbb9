// The equations' flow between the nodes of a path, with its linearisation and the spread that a random force adds.
#pragma once

#include "core/pinn/noise/nominal.h"

// Fills in the transitions, diffusions and defects from up to PROGRAM_BATCH nodes. The parameters must be set.
void flow_advance(const Flow *flow, NominalPath *path, size_t first, int count);
