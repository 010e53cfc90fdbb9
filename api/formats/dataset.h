// An uploaded file's summary, which lets a job be checked without the file, and picking columns from it.
#pragma once

#include <jansson.h>

#include "api/spec/option.h"
#include "core/base/buffer.h"
#include "core/base/error.h"

typedef struct {
    const char *encoding, *sheet, *member; // each may be NULL
    size_t max_bytes;                      // limits the size after unpacking or decoding
} UploadOptions;

// A new summary of a file, whose format is told by its content. The error is ERROR_INVALID or ERROR_TOO_LARGE.
json_t *dataset_summarize(Bytes file, UploadOptions options, Error *error);

// The summary's shape: an object whose `members` are DATASET_SUMMARY_MEMBERS.
extern const Option DATASET_SUMMARY, DATASET_SUMMARY_MEMBERS[];

// How a spec picks a column: by name (ignoring case and surrounding spaces) or by position from 1. Use COLUMN_SELECTOR
// as an `item`, or declare a member as {"time", OPTION_EITHER, "…", .members = COLUMN_SELECTOR_FORMS}.
extern const Option COLUMN_SELECTOR, COLUMN_SELECTOR_FORMS[];

typedef enum {
    COLUMN_NUMBERS, // finite numbers
    COLUMN_TIMES,   // numbers as they are; dates and clock times as seconds from the earliest
    COLUMN_LABELS,  // any text; numbers of equal value, such as 1 and 1.0, are one label
} ColumnUse;

typedef struct {
    size_t index;     // from 0
    const char *name; // borrowed from the summary; "column 3" where the file names none
    size_t missing;   // rows without a value
    double min, max;  // of the values as table_read gives them; NaN for a column of text
} ColumnFacts;

// Finds the column that `selector` picks, and checks that all of it can be read for this use. The error is
// ERROR_INVALID, without a pointer: add one with FAIL_AT.
bool dataset_column(const json_t *summary, const json_t *selector, ColumnUse use, ColumnFacts *facts, Error *error);

// Whether it has columns. An .npz has them unless it holds tracks, or was stored by 0.1.0.
bool dataset_is_table(const json_t *summary);

// The roles are "time", "object", "position", "velocity", "class", "scene" and "series". Gives the selector, or list of
// them, that is sure to have this role (borrowed); or NULL.
json_t *dataset_guess(const json_t *summary, const char *role);

// A new `data.columns` for an Aether job with this `data.time_scale`. Where the guess is unsure, the error shows it.
json_t *dataset_track_columns(const json_t *summary, double time_scale, Error *error);

enum { BOX_AXES = 3 };

// The periods along x, y and z that the file states, and 0 for none. Fails if its box is tilted or changes.
bool dataset_box(const json_t *summary, double periods[BOX_AXES], Error *error);
