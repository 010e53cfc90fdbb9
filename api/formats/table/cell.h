// What one cell holds. Its form is also evidence of how its column writes numbers and dates.
#pragma once

#include <math.h>
#include <time.h>

#include "core/base/buffer.h"

typedef enum {
    FORM_EMPTY,
    FORM_NO_VALUE, // NaN, n/a, -
    FORM_TEXT,

    FORM_INFINITE,        // Infinity, 1e999
    FORM_WHOLE,           // 12, 1e3
    FORM_DECIMAL_POINT,   // 1.5
    FORM_DECIMAL_COMMA,   // 1,5
    FORM_GROUPING_POINTS, // 1.234,5 and 1.234.567
    FORM_GROUPING_COMMAS, // 1,234.5 and 1,234,567
    FORM_POINT_EITHER,    // 1.234
    FORM_COMMA_EITHER,    // 1,234

    FORM_CLOCK,        // 10:30:05, 30:05.2
    FORM_CLOCK_EITHER, // 10:30, read as hours and minutes

    FORM_DATE,        // 2024-01-31; any date may have a time of day too
    FORM_DAY_FIRST,   // 31/01/2024
    FORM_MONTH_FIRST, // 01/31/2024
    FORM_DATE_EITHER, // 01/02/2024
    FORM_COUNT,
} CellForm;

enum { SECONDS_PER_DAY = 86400 };

// How to read the forms that go either way. All zero: marks are decimal, and the month is first.
typedef struct {
    char grouping; // '.' or ',' where that separates thousands
    bool day_first;
} CellStyle;

typedef struct {
    CellForm form;
    int nanoseconds; // of a time; kept apart, as one double would round a date to a fraction of a microsecond
    double number;   // for a time, whole seconds from midnight or from 1970
} Cell;

#define TEXT_CELL ((Cell){.form = FORM_TEXT, .number = NAN})

static inline bool form_is_value(CellForm form) {
    return form > FORM_TEXT;
}

static inline bool form_is_time(CellForm form) {
    return form >= FORM_CLOCK;
}

static inline bool form_is_number(CellForm form) {
    return form_is_value(form) && !form_is_time(form);
}

static inline bool form_is_date(CellForm form) {
    return form >= FORM_DATE;
}

static inline bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

Cell cell_parse(Bytes text, CellStyle style);

// A clock time just after a plain date is the time on that date.
Cell cell_after(Bytes before, Cell clock, CellStyle style);

// Cell `column` of a row.
static inline Cell cell_parse_in_row(const Bytes *cells, size_t column, CellStyle style) {
    Cell cell = cell_parse(cells[column], style);
    bool is_clock = form_is_time(cell.form) && !form_is_date(cell.form);
    return is_clock && column > 0 ? cell_after(cells[column - 1], cell, style) : cell;
}

static inline CellForm cell_form(Bytes text) {
    return cell_parse(text, (CellStyle){0}).form;
}

static inline double cell_seconds_since(Cell time, Cell origin) {
    return ((time.number - origin.number) * 1e9 + (time.nanoseconds - origin.nanoseconds)) / 1e9;
}

// The parts of cell_parse. They take text that is not empty, and give TEXT_CELL unless all of it has their form.
Cell cell_parse_number(Bytes text, CellStyle style);
Cell cell_parse_time(Bytes text, CellStyle style);

// The date at these seconds from 1970. False if that is absurdly far.
bool date_of(double seconds, struct tm *date);

// Append a time in a form that reads back as it is. Both take whole seconds, from midnight or from 1970.
void write_clock(Buffer *out, double seconds, int nanoseconds);
void write_date(Buffer *out, double seconds, int nanoseconds, bool with_clock);
