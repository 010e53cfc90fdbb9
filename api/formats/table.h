// Reading chosen columns of a table, saved as labs save them. docs/data.md states the rules.
#pragma once

#include <stdint.h>

#include "api/formats/dataset.h"
#include "api/formats/job_datasets.h"
#include "core/base/arena.h"

typedef struct {
    const json_t *selector; // a checked COLUMN_SELECTOR
    ColumnUse use;
    bool required;       // skip, and count, the rows that have no value here
    const char *pointer; // put on errors about this column; may be NULL
} ColumnRequest;

typedef struct {
    const char *name;
    // [rows], NaN where missing. For COLUMN_LABELS, each is a whole number: an index into `labels`.
    double *values;
    // COLUMN_LABELS only: the distinct labels, in composed form (NFC), numbers first and in ascending order, then text
    // in byte order.
    size_t label_count;
    const char **labels;   // [label_count]; a number is in its shortest form, "1" for 1.0
    double *label_numbers; // [label_count]; NaN for text
} TableColumn;

typedef struct {
    size_t rows;          // kept, in the file's order
    size_t rows_skipped;  // rows that lack a required value or are commented out, and text below the data
    uint32_t *lines;      // [rows] each row's line in the file, from 1, for messages
    TableColumn *columns; // one for each request
    Arena arena;          // owns all of the above
} Table;

// The error is ERROR_INVALID and names the line. Freeing is always safe afterwards.
bool table_read(const JobDataset *dataset, const ColumnRequest *requests, size_t request_count, Table *table,
                Error *error);
void table_free(Table *table);
