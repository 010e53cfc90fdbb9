// A PINN job's measurements, from the lists in its spec, a table or an .npz.
#pragma once

#include "api/kind.h"
#include "core/pinn/problem.h"

typedef struct {
    size_t measurements;  // at most
    size_t reading_bytes; // the memory that reading them takes
} PinnDataSize;

// Checks the spec's data and domain as far as a dataset's summary allows, and fills in `data.columns`. The problem,
// fresh from pinn_spec_problem, is good only for sizing afterwards.
bool pinn_data_check(PinnProblem *problem, json_t *spec, const json_t *summary, PinnDataSize *size, Error *error);

// A row is used when it has a time within the domain and at least one value.
typedef struct {
    size_t total, used, outside_domain;
} PinnRows;

// Adds the data to a problem fresh from pinn_spec_problem, and completes it.
bool pinn_data_load(PinnProblem *problem, const JobInput *input, PinnRows *rows, Error *error);
