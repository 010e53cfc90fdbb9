// A PINN job's measurements and inputs, from the lists in its spec or from its datasets.
#pragma once

#include "api/kind.h"
#include "core/pinn/problem/problem.h"

typedef struct {
    size_t measurements;   // at most, with the inputs' rows
    size_t reading_bytes;  // the memory that reading them takes
    bool worth_inspecting; // the datasets are small, and may hold a mistake that their summaries cannot show
} PinnDataSize;

// Checks the spec's data and domains as far as the datasets' summaries allow, and fills in `data.columns`. The problem,
// fresh from pinn_spec_problem, is good only for sizing afterwards.
bool pinn_data_check(PinnProblem *problem, json_t *spec, JobDatasets datasets, PinnDataSize *size, Error *error);

// A row is used when it has a time within its run's domain and at least one value.
typedef struct {
    size_t used, outside_domain, without_time, without_value;
    size_t in_no_run; // its label is missing, or names no run of the spec
} PinnRowCounts;

typedef struct {
    PinnProblem *problem; // completed
    PinnRowCounts rows;
    json_t *titles; // for each run, the file's title of each series' column and of t's
} PinnData;

// Fills in the spec's domains, and the runs that a column splits a table into. Free the data either way.
bool pinn_data_load(const JobInput *input, PinnData *data, Error *error);
void pinn_data_free(PinnData *data);
