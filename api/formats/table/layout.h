// Where a table is in its text, and how it is divided.
#pragma once

#include <jansson.h>

#include "api/formats/table/rows.h"

// In order of preference.
#define TABLE_DELIMITERS "\t;|, "

// R starts each row with its name or number, and leaves that column out of the header.
typedef enum { ROW_NAMES_NONE, ROW_NAMES_POSSIBLE, ROW_NAMES_QUOTED } RowNames;

typedef struct {
    char delimiter;   // may be set beforehand
    bool as_in_0_1_0; // set beforehand for a dataset stored then, whose dates could be cut up at their spaces
    size_t width;     // columns
    bool holds_values[TABLE_MAX_COLUMNS]; // numbers or times, in a typical row
    bool holds_times[TABLE_MAX_COLUMNS];
    size_t value_columns, value_end; // how many do, and one past the last of them
    size_t clock_column;             // the clock time that follows a date, or 0

    Bytes data;                // from the first data row on
    size_t first_line;         // that row's; if set beforehand, what an earlier reading found
    size_t narrow_header_line; // a header just above the data with too few names but at least half, or 0
    RowNames row_names;
    json_t *names; // for each column, a list of its name and then its names in other header rows
} Layout;

// What a row has in the columns that hold values. A time among numbers, or the reverse, counts as text.
typedef struct {
    size_t values, texts;
} RowContent;

RowContent layout_row_content(const Layout *layout, const RowReader *row);

// Three steps, in this order, on a new Layout. The last makes `names`, for the caller to release.
bool layout_find_columns(Layout *layout, Bytes text, RowReader *rows, Error *error);

enum { HEADINGS_KEPT = 8 };

// The rows above the data that may name its columns.
typedef struct {
    Bytes rows[HEADINGS_KEPT]; // the last unbroken block of them
    size_t count, last_line;
    Bytes comment; // the comment just above the data
} Headings;

bool layout_find_start(Layout *layout, Bytes text, RowReader *rows, Headings *headings, Error *error);
bool layout_find_names(Layout *layout, const Headings *headings, RowReader *rows, Error *error);

// Adds a name to a column's list, tidied and in composed form, unless it is there. False without memory.
bool names_add(json_t *names, Bytes cell);

// Whether a first row of 0, 1, 2… is the header that pandas gives to unnamed columns, and not a measurement.
bool is_numbered_header(const RowReader *row);
