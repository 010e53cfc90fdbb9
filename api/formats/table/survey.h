// One pass over a whole table, which learns its layout and what each column holds. Summaries and reading both start
// here.
#pragma once

#include "api/formats/table/layout.h"
#include "api/formats/table/profile.h"

typedef struct {
    Layout layout;
    ColumnProfile *columns; // [layout.width]
    size_t row_count;
    size_t rows_set_aside; // rows that are commented out, and text below the data
    json_t *summary;       // as dataset_summarize gives it

    RowReader *rows;
    Buffer decoded;
} Survey;

// The file must outlive the survey. Free it after a failure too.
bool survey_table(Survey *survey, Bytes file, const char *encoding, size_t max_bytes, Error *error);
void survey_free(Survey *survey);

// After a rewind, the first `row_count` calls put each data row in `rows`. They fail only without memory.
void survey_rewind(Survey *survey);
bool survey_next_row(Survey *survey);

// A cell of that row, in its column's style.
Cell survey_cell(const Survey *survey, size_t column);
