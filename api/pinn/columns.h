// Which of a dataset's columns, or of an .npz's arrays, hold a PINN's times and series.
#pragma once

#include "api/formats/dataset.h"
#include "core/pinn/problem.h"

// Where `data.columns` has no series, finds them by the states' names; where it has no t, finds that too.
bool pinn_columns_fill(const PinnProblem *problem, json_t *data, const json_t *summary, Error *error);

typedef struct {
    size_t rows, missing;
    double min, max; // NaN when the summary does not say
} PinnColumn;

// What the summary says of the column that `data.columns` picks for `name`.
bool pinn_column_facts(const json_t *data, const char *name, const json_t *summary, PinnColumn *column, Error *error);
