// What is known of a column after all its cells have been seen, and how it must therefore be read.
#pragma once

#include <jansson.h>

#include "api/formats/table/cell.h"

enum { EXAMPLE_BYTES = 48 };

typedef struct {
    size_t line; // 0 for none
    char text[EXAMPLE_BYTES];
} Example;

typedef enum { HOLDS_NOTHING, HOLDS_NUMBERS, HOLDS_TIMES, HOLDS_TEXT } ColumnType;

typedef struct {
    size_t counts[FORM_COUNT];
    Example first[FORM_COUNT];
    double min, max;                 // of its numbers
    Cell earliest, latest, previous; // of its times
    Example past_midnight;           // the first clock time over half a day before the one above it
    bool texts_differ;
    size_t spilled_line; // the first line where its text runs on into further cells

    CellStyle style;
    CellForm unsettled; // a form that it has, and that could be read either way; or FORM_EMPTY
} ColumnProfile;

// Forgets the cells seen, but keeps the style.
void profile_reset(ColumnProfile *profile);
void profile_add(ColumnProfile *profile, Cell cell, Bytes text, size_t line);

// Chooses each column's style from the evidence in it and in the others. True if any style changed.
bool profiles_settle(ColumnProfile *profiles, size_t count, char delimiter);

ColumnType profile_type(const ColumnProfile *profile);

// A new entry for a summary's `column_details`, or NULL without memory.
json_t *profile_details(const ColumnProfile *profile, const char *name, size_t rows);
