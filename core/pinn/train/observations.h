// The data as rows on a cell's weights. They do not depend on the fit, so each cell's are reduced once, by QR, to no
// more rows than it has weights: after that, an iteration costs the same for a thousand measurements or a million.
#pragma once

#include "core/pinn/network.h"

// The left window's weights for the series' state, the right window's, and the measured value.
enum { OBSERVATION_COLUMNS = 2 * WINDOW_UNITS + 1 };

typedef struct {
    size_t *first_rows; // [cells + 1]
    double *numbers;    // for each cell, [OBSERVATION_COLUMNS][its rows]
} Observations;

// Allocates in `arena`; false without memory.
bool observations_init(Observations *observations, const PinnSeries *series, const PinnNetwork *network, Arena *arena);

static inline const double *observations_in(const Observations *observations, size_t cell, int *rows) {
    *rows = (int)(observations->first_rows[cell + 1] - observations->first_rows[cell]);
    return observations->numbers + observations->first_rows[cell] * OBSERVATION_COLUMNS;
}
