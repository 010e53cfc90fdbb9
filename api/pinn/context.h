// What queries need beside a model. Its safetensors file has, for each run (see pinn_run_tensor),
//   domain                    [2]
//   data.NAME                 [2][rows], the times and the values of each series, thinned when there are many
//   input.NAME                [2][rows], whole
//   aside.NAME                the times of the rows that the noise model set aside
//   band.times, band.widths   the final model's band, when it has one: [times][states][2]
//   band.definitions          [times][definitions]
//   metadata titles           a JSON object of the file's titles for t and the series
// and once
//   covariance.NAME           of the weights of each function of the final model
#pragma once

#include "api/formats/safetensors.h"
#include "api/pinn/data.h"
#include "core/pinn/solver.h"

enum { PINN_MOST_SHOWN = 20000 }; // rows of a series, or collocation points, in predictions

// Copies up to PINN_MOST_SHOWN of the values, spread evenly and keeping both ends, and returns how many.
size_t pinn_thin(const double *values, size_t count, double *kept);

// `outcome` is NULL until the job has finished.
void pinn_context_save(const PinnData *data, const PinnOutcome *outcome, Buffer *out);

typedef struct {
    TensorFile file;
    PinnBand band;
    json_t *titles; // or NULL
} PinnContext;

// Gives one run of a problem without data its domain, series and inputs. They and the band live in the problem's
// arena. Close the context either way.
bool pinn_context_open(Bytes bytes, PinnProblem *problem, int run, PinnContext *context, Error *error);
void pinn_context_close(PinnContext *context);

// A stored tensor of float64 numbers in `arena`, and how many it has. NULL and 0 if there is none.
const double *pinn_context_numbers(const PinnContext *context, const char *name, Arena *arena, size_t *count);
