// What queries need beside a model. Its safetensors file has
//   domain                    [2]
//   data.NAME                 [2][rows], the times and the values of each series, thinned when there are many
//   band.times, band.widths   the final model's PinnBand, when it has one
#pragma once

#include "api/formats/safetensors.h"
#include "core/pinn/uncertainty.h"

enum { PINN_MOST_SHOWN = 20000 }; // rows of a series, or collocation points, in predictions

// A state's name with a prime for each order, or with other text around it.
typedef struct {
    char text[160];
} PinnName;

PinnName pinn_series_name(const PinnProblem *problem, int state, int order);

// Copies up to PINN_MOST_SHOWN of the values, spread evenly and keeping both ends, and returns how many.
size_t pinn_thin(const double *values, size_t count, double *kept);

// `band` may be NULL.
void pinn_context_save(const PinnProblem *problem, const PinnBand *band, Buffer *out);

// Gives a problem fresh from pinn_spec_problem its domain and series. They and the band live in the problem's arena.
bool pinn_context_load(Bytes bytes, PinnProblem *problem, PinnBand *band, Error *error);
