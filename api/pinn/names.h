// Short texts made from a problem's names: of series, tensors and columns.
#pragma once

#include "core/pinn/problem/problem.h"

typedef struct {
    char text[320];
} PinnName;

PinnName pinn_name(const char *format, ...) __attribute__((format(printf, 1, 2)));

// A state's name with a prime for each order.
PinnName pinn_series_name(const PinnProblem *problem, int state, int order);

// A run's tensor in a stored file: `stem` and `name` run together, after "run.N." for all but the first run.
PinnName pinn_run_tensor(int run, const char *stem, const char *name);
