// One pass over a whole table, which learns its layout and what each column holds. Summaries and reading both start
// here.
#pragma once

#include "api/formats/table/grid.h"
#include "api/formats/table/layout.h"
#include "api/formats/table/profile.h"

typedef struct {
    Layout layout;
    ColumnProfile *columns; // [layout.width]
    size_t row_count;
    size_t rows_set_aside; // rows that are commented out, and text below the data
    json_t *summary;       // borrowed; the survey adds the rows, the columns and a preview to it

    // The cells come from one of these.
    RowReader *rows;
    const Grid *grid;
    size_t grid_rows_read;
    Buffer grid_text;
} Survey;

// Start with `summary` set and, to follow an earlier survey of the same text, `layout.first_line`. The text or the
// grid must outlive the survey. Free it after a failure too.
bool survey_text(Survey *survey, Bytes text, Error *error);
bool survey_grid(Survey *survey, const Grid *grid, Error *error);
void survey_free(Survey *survey);

// After a rewind, the first `row_count` calls move to each data row. They fail only without memory.
void survey_rewind(Survey *survey);
bool survey_next_row(Survey *survey);

// A cell of that row in its column's style, the cell's text until the next call, and the row's line.
Cell survey_cell(const Survey *survey, size_t column);
Bytes survey_cell_text(Survey *survey, size_t column);
size_t survey_line(const Survey *survey);

// The last step of either survey.
bool survey_summarize(Survey *survey, Error *error);
