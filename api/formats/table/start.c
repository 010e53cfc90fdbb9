// Finds the first data row, below any titles, settings and headers. A doubtful row counts as data where that is
// plausible, so that it ends in a message and is not dropped unseen.
#include <string.h>

#include "api/formats/table/cell.h"
#include "api/formats/table/layout.h"
#include "core/base/numbers.h"

// Longer blocks than these are data, whatever follows: of "name,value" rows, and of numbers at another width.
enum { MAX_SETTING_ROWS = 200, MAX_MISFIT_ROWS = 8 };

typedef enum {
    ROW_HEADING, // a title, or names or units
    ROW_MIXED,   // values, but also text where values belong, or the wrong width
    ROW_DATA,
} RowKind;

typedef struct {
    Headings *headings;
    bool under_header; // the last block of headings has a row of text over every column of values
    const char *start; // of the rows since then that may be data, or NULL
    size_t start_line, data_rows, misfit_rows;
} Search;

// Dashes count: above the data they are a rule, or the unit of a pure number.
static bool has_words(const RowReader *row) {
    for (size_t column = 0; column < row->count; column++) {
        Bytes cell = row->cells[column];
        CellForm form = cell_form(cell);
        if (form == FORM_TEXT || (form == FORM_NO_VALUE && cell.data[cell.size - 1] == '-'))
            return true;
    }
    return false;
}

static bool fits_width(const Layout *layout, const RowReader *row) {
    return row->count >= layout->value_end &&
           (row->count <= layout->width || !form_is_value(cell_form(row->cells[layout->value_end])));
}

static RowKind classify(const Layout *layout, const RowReader *row, RowContent content) {
    if (content.values == 0 && has_words(row))
        return ROW_HEADING;
    return content.texts == 0 && fits_width(layout, row) ? ROW_DATA : ROW_MIXED;
}

// Whether all text among the values is a damaged number, such as "~0.5" or "0.5 s", and not a name, such as "CH1".
static bool has_only_damaged_numbers(const Layout *layout, const RowReader *row) {
    for (size_t column = 0; column < MIN(row->count, layout->value_end); column++) {
        Bytes cell = row->cells[column];
        if (!layout->holds_values[column] || cell_form(cell) != FORM_TEXT)
            continue;
        size_t digits = 0;
        for (size_t i = 0; i < cell.size; i++)
            digits += is_digit(cell.data[i]);
        if (digits < 2 && !is_digit(cell.data[0]))
            return false;
    }
    return true;
}

static bool mixed_row_may_be_data(const Search *search, const Layout *layout, const RowReader *row,
                                  RowContent content) {
    if (content.texts == 0)
        return search->under_header || content.values > 1;
    return fits_width(layout, row) &&
           (has_only_damaged_numbers(layout, row) || (search->under_header && content.values >= content.texts));
}

static bool is_header_of_numbers(const Layout *layout, const RowReader *row) {
    return layout->first_line ? layout->first_line > row->line : is_numbered_header(row);
}

static void add_heading(Search *search, const Layout *layout, const RowReader *row, RowContent content) {
    Headings *headings = search->headings;
    if (search->start || row->line > headings->last_line + 1) {
        *search = (Search){headings};
        headings->count = 0;
    }
    if (headings->count == HEADINGS_KEPT)
        memmove(headings->rows, headings->rows + 1, --headings->count * sizeof *headings->rows);
    headings->rows[headings->count++] = row->text;
    headings->last_line = row->next_line - 1;
    headings->comment = (Bytes){0};
    // All but one, since pandas leaves its index unnamed.
    search->under_header |= content.values == 0 && content.texts + (row->cells[0].size == 0) >= layout->value_columns;
}

// True once the start is certain.
static bool consider_row(Search *search, const Layout *layout, const RowReader *row) {
    RowContent content = layout_row_content(layout, row);
    RowKind kind = classify(layout, row, content);
    bool is_data = kind == ROW_DATA ? row->line > 1 || !is_header_of_numbers(layout, row)
                                    : kind == ROW_MIXED && (search->data_rows > 0 ||
                                                            mixed_row_may_be_data(search, layout, row, content));
    // Only a heading shows that the doubtful rows above it were no data.
    if (!is_data && kind == ROW_MIXED && search->start && search->under_header)
        return false;
    if (!is_data) {
        add_heading(search, layout, row, content);
        return false;
    }
    if (!search->start) {
        search->start = row->text.data;
        search->start_line = row->line;
    }
    if (kind != ROW_DATA)
        return content.texts == 0 && ++search->misfit_rows > MAX_MISFIT_ROWS;
    bool may_be_setting = cell_form(row->cells[0]) == FORM_TEXT && content.values < 2;
    bool may_be_title = content.values == 0 && !search->under_header;
    return ++search->data_rows > MAX_SETTING_ROWS || !(may_be_setting || may_be_title);
}

bool layout_find_start(Layout *layout, Bytes text, RowReader *rows, Headings *headings, Error *error) {
    *headings = (Headings){0};
    Search search = {headings};
    rows_start(rows, text, layout->delimiter, 1);
    while (rows_next(rows)) {
        if (!rows->is_comment && consider_row(&search, layout, rows))
            break;
        if (rows->is_comment && !search.start) {
            headings->comment = rows->text;
            headings->last_line += rows->line == headings->last_line + 1;
        }
    }
    if (rows->error.code != ERROR_NONE)
        return *error = rows->error, false;
    if (!search.start)
        return FAIL(error, ERROR_INVALID, "the file has no data rows below line %zu", headings->last_line);
    layout->data = (Bytes){search.start, (size_t)(text.data + text.size - search.start)};
    layout->first_line = search.start_line;
    return true;
}
