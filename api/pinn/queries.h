// What can be asked of a stored PINN job.
#pragma once

#include "api/pinn/view.h"

extern const JobQuery PINN_QUERIES[];

// The replies, from a sampled view.
void pinn_write_curve(PinnView *view, Buffer *out);
void pinn_write_predictions(PinnView *view, Buffer *out);
void pinn_write_csv(PinnView *view, Buffer *out);

// From a view that is open, and not yet sampled.
bool pinn_write_plot(PinnView *view, Buffer *out, Error *error);

// Each begins a member of the JSON object being written.
void pinn_write_key(Buffer *out, const char *key);
void pinn_write_list(Buffer *out, const char *key, const double *values, size_t count);
