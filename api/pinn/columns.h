// Which of a dataset's columns, or of an .npz's arrays, hold a PINN's times and series.
#pragma once

#include "api/formats/dataset.h"
#include "core/pinn/problem/problem.h"

// Whether a key of `data` or of `data.columns` names a series.
bool pinn_is_series_key(const char *key);

// Adds to `columns` what it lacks of the time, the inputs and a series: by the titles, else by the summary's guess.
bool pinn_columns_fill(const PinnProblem *problem, const json_t *summary, bool needs_time, json_t *columns,
                       Error *error);

// What the summary says of a column or an array, and its rows. An array's index is 0, and its range is NaN.
bool pinn_column_facts(const json_t *summary, const json_t *selector, ColumnUse use, ColumnFacts *facts, size_t *rows,
                       Error *error);
