#include <math.h>
#include <stdio.h>
#include <string.h>

#include "api/formats/table/cell.h"
#include "api/formats/table/layout.h"
#include "core/base/numbers.h"

enum { ROWS_COMPARED = 40, LEAST_ROWS_COMPARED = 3, COLUMNS_COMPARED = 16 };

// A first row is no measurement if it lies this many of the largest later steps away from the second.
static const double LONGEST_FIRST_STEP = 3;

// A column, below the row in question.
typedef struct {
    size_t count;
    double first, previous, largest_step;
    bool has_fraction, has_bare_whole, has_padded_whole; // 0.5, 2 and 2.0
} Below;

static bool counts_from_zero(const RowReader *row, size_t first) {
    for (size_t column = first; column < row->count; column++) {
        char name[sizeof "18446744073709551615"];
        size_t length = (size_t)snprintf(name, sizeof name, "%zu", column - first);
        if (row->cells[column].size != length || memcmp(row->cells[column].data, name, length) != 0)
            return false;
    }
    return row->count > 1;
}

static void note_cell(Below *below, Bytes text) {
    Cell cell = cell_parse(text, (CellStyle){0});
    if (!form_is_number(cell.form) || !isfinite(cell.number))
        return;
    bool is_whole = cell.number == floor(cell.number);
    below->has_fraction |= !is_whole;
    below->has_bare_whole |= is_whole && cell.form == FORM_WHOLE;
    below->has_padded_whole |= is_whole && cell.form != FORM_WHOLE;
    if (below->count++ == 0)
        below->first = cell.number;
    else
        below->largest_step = fmax(below->largest_step, fabs(cell.number - below->previous));
    below->previous = cell.number;
}

// A program writes a column's whole numbers in one way, so a bare "1" above "2.0" is a name, and above "2" and "2.5"
// a value. Where the rows show neither, a measurement must lead into the rows below it.
bool is_numbered_header(const RowReader *row) {
    bool has_index = row->cells[0].size == 0;
    if (!counts_from_zero(row, has_index))
        return false;
    RowReader *next = has_index ? NULL : rows_create();
    if (!next)
        return has_index;
    Below columns[COLUMNS_COMPARED] = {0};
    size_t width = MIN(row->count, COLUMNS_COMPARED);
    rows_start(next, (Bytes){row->at, (size_t)(row->end - row->at)}, row->delimiter, row->next_line);
    for (size_t i = 0; i < ROWS_COMPARED && rows_next(next); i++)
        for (size_t column = 0; column < width && !next->is_comment; column++)
            note_cell(&columns[column], rows_cell(next, column));
    rows_destroy(next);
    bool is_named = false, is_written_so = false, has_fractions = false, jumps = false;
    for (const Below *below = columns; below < columns + width; below++) {
        is_named |= below->has_padded_whole && !below->has_bare_whole;
        is_written_so |= below->has_bare_whole && below->has_fraction;
        has_fractions |= below->has_fraction;
        jumps |= below->count >= LEAST_ROWS_COMPARED &&
                 fabs(below->first - (double)(below - columns)) > LONGEST_FIRST_STEP * below->largest_step;
    }
    if (columns[0].count > 0 && columns[0].first == 0 && columns[0].has_padded_whole) // time 0 would come twice
        return true;
    if (row->count == 2) // typed by hand above "1.0", "0,1" is as likely a first point
        is_named = false;
    return !is_written_so && (is_named || (has_fractions && jumps));
}
