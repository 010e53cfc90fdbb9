// What a spec says of one run's data: its own `data` over the top level's, as a list of columns.
#pragma once

#include "api/formats/table.h"
#include "core/pinn/problem/problem.h"

// An inline list, or a column of the sheet's dataset.
typedef struct {
    const json_t *given; // the list or the selector; NULL where there is no such column
    ColumnUse use;
    ColumnFacts facts;         // of a dataset's
    struct PinnValues *values; // once read
} PinnColumn;

typedef struct {
    const char *name;
    int rank; // what puts them in the problem's order, whatever that of a JSON object's keys
    PinnColumn column, sigmas;
    double sigma; // for every row, or 0
} PinnSheetSeries;

typedef struct {
    const JobDataset *dataset; // NULL for lists
    size_t rows;
    double dt;              // in place of a time column, or 0
    PinnColumn time, label; // the run is the rows whose label is its name
    size_t count;           // 0 for a run without data
    PinnSheetSeries *series;
} PinnSheet;

// Borrows from the spec, in which it fills in the columns that were left out. The series live in `arena`.
bool pinn_sheet_plan(PinnProblem *problem, json_t *spec, int run, JobDatasets datasets, Arena *arena, PinnSheet *sheet,
                     Error *error);

// Whether `data.noise` is this, at the top level or in a run.
bool pinn_noise_is(const json_t *spec, const char *choice);
