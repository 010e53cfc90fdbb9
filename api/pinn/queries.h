// What can be asked of a stored PINN job.
#pragma once

#include "api/pinn/view.h"

extern const JobQuery PINN_QUERIES[];

// The replies, from a sampled view.
void pinn_write_curve(PinnView *view, Buffer *out);
void pinn_write_predictions(PinnView *view, Buffer *out);
void pinn_write_csv(PinnView *view, Buffer *out);
void pinn_write_plot(PinnView *view, Buffer *out);
