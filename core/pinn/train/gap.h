// A long gap in the data leaves the number of cycles inside it uncertain, and each count is a minimum of its own.
#pragma once

#include "core/pinn/network.h"

typedef struct {
    double start, end, period;
} Gap;

// The longest stretch without data on the first series, if it is long enough to lose count in.
bool gap_find(const PinnProblem *problem, double frequency, Gap *gap);

// A sketch with its gap filled by cycles that turn from the last one before it into the first one after, or else a
// plain copy. NULL without memory.
PinnNetwork *gap_bridge(const PinnNetwork *sketch, const Gap *gap, const PinnSeries *series);

// The network with so many more cycles squeezed into the gap. NULL without memory.
PinnNetwork *gap_slip(const PinnNetwork *network, const Gap *gap, int cycles);
