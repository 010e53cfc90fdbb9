// Names the columns from the rows above the data.
#include <string.h>

#include "api/formats/table/cell.h"
#include "api/formats/table/layout.h"
#include "api/formats/unicode.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { NAME_BYTES = 200 };

typedef bool JoinRule(Bytes name, Bytes next);

// "Time (s)" and "t / s"
static bool is_unit(Bytes name, Bytes next) {
    return strchr("([/", next.data[0]) || name.data[name.size - 1] == '/';
}

// "Angular velocity" where wider gaps part the columns
static bool is_next_word(Bytes name, Bytes next) {
    return next.data == name.data + name.size + 1 && name.data[name.size] == ' ';
}

static void join_cells(RowReader *row, JoinRule *belongs) {
    size_t last = 0;
    for (size_t column = 1; column < row->count; column++) {
        Bytes *name = &row->cells[last], next = row->cells[column];
        if (belongs(*name, next))
            name->size = (size_t)(next.data + next.size - name->data);
        else
            row->cells[++last] = next;
    }
    row->count = last + 1;
}

// Puts an empty cell before cell `column`.
static void leave_unnamed(RowReader *row, size_t column) {
    memmove(row->cells + column + 1, row->cells + column, (row->count++ - column) * sizeof *row->cells);
    row->cells[column].size = 0;
}

// False unless it has one name for each column.
static bool split_exactly(const Layout *layout, Bytes text, char delimiter, JoinRule *join, RowReader *row) {
    rows_start(row, text, delimiter, 1);
    if (!rows_next(row) || (join && memchr(text.data, '"', text.size)))
        return false;
    if (join)
        join_cells(row, join);
    while (row->count > layout->width && row->cells[row->count - 1].size == 0)
        row->count--;
    // A date and its time, which a space has parted, have one name. It goes to the time's column, which has both.
    size_t clock = layout->clock_column;
    if (layout->delimiter == DELIMITER_SPACES && clock > 0 && row->count + 1 == layout->width)
        leave_unnamed(row, clock - 1);
    else if (layout->row_names == ROW_NAMES_QUOTED && row->count + 1 == layout->width && text.data[0] == '"')
        leave_unnamed(row, 0);
    return row->count == layout->width;
}

// Splits a heading into names. Between delimiters, it may leave out or add columns after the last of the values.
// Splitting it `any_way` serves headers that were typed by hand, with other delimiters than the data.
static bool split_heading(const Layout *layout, Bytes text, bool any_way, RowReader *row) {
    if (split_exactly(layout, text, layout->delimiter, NULL, row))
        return true;
    bool spaced = layout->delimiter == DELIMITER_SPACES;
    bool may_be_shifted = layout->row_names != ROW_NAMES_NONE && row->count + 1 == layout->width;
    if (!spaced && !may_be_shifted && !row->is_comment && row->error.code == ERROR_NONE &&
        row->count >= layout->value_end)
        return true;
    for (const char *delimiter = TABLE_DELIMITERS; any_way && *delimiter; delimiter++)
        if (split_exactly(layout, text, *delimiter, NULL, row))
            return true;
    return (spaced || any_way) && (split_exactly(layout, text, DELIMITER_SPACES, is_unit, row) ||
                                   split_exactly(layout, text, DELIMITER_SPACES, is_next_word, row));
}

// How good a header the row is, or 0 for none: by the columns of values it names, in words, at the table's width.
static size_t rank_header(const Layout *layout, const RowReader *row) {
    size_t named = 0, words = layout_row_content(layout, row).texts;
    for (size_t column = 0; column < layout->value_end; column++)
        named += layout->holds_values[column] && row->cells[column].size > 0;
    Bytes first = row->cells[0];
    bool is_setting = first.size > 0 && strchr(":=", first.data[first.size - 1]);
    bool is_title = named < MIN(2, layout->value_columns) && first.size > 0;
    if (named == 0 || is_setting || is_title || (words == 0 && row->is_comment))
        return 0;
    return 2 * (named + words) + (row->count == layout->width);
}

bool names_add(json_t *names, Bytes cell) {
    if (cell.size >= 2 && cell.data[0] == '"' && cell.data[cell.size - 1] == '"') // comments are not unquoted
        cell = (Bytes){cell.data + 1, cell.size - 2};
    char name[NAME_BYTES];
    Buffer composed = {0};
    unicode_normalize(&composed, (Bytes){cell.data, MIN(cell.size, 2 * sizeof name)});
    text_format(name, sizeof name, "%s", composed.failed ? "" : composed.data);
    bool failed = composed.failed;
    buffer_free(&composed);
    if (failed)
        return false;
    for (char *at = name; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
            return true;
    return json_array_append_new(names, json_string(name)) == 0;
}

static bool add_names(Layout *layout, const RowReader *row, bool only_words) {
    for (size_t column = 0; column < layout->width; column++) {
        Bytes cell = rows_cell(row, column);
        if (column == json_array_size(layout->names) && json_array_append_new(layout->names, json_array()) != 0)
            return false;
        if (cell.size > 0 && !(only_words && cell_form(cell) != FORM_TEXT) &&
            !names_add(json_array_get(layout->names, column), cell))
            return false;
    }
    return true;
}

// Of equally good rows the first, and the comment only if no row will do. Leaves it in `row`.
static bool choose_header(const Layout *layout, const Headings *headings, RowReader *row) {
    size_t best = 0, best_rank = 0;
    for (size_t i = 0; i < headings->count; i++) {
        size_t rank = split_heading(layout, headings->rows[i], false, row) ? rank_header(layout, row) : 0;
        if (rank > best_rank) {
            best = i;
            best_rank = rank;
        }
    }
    if (best_rank > 0)
        return split_heading(layout, headings->rows[best], false, row);
    Bytes nearest =
        headings->comment.size > 0 || headings->count == 0 ? headings->comment : headings->rows[headings->count - 1];
    return nearest.size > 0 && split_heading(layout, nearest, true, row) && rank_header(layout, row) > 0;
}

static void note_narrow_header(Layout *layout, const Headings *headings, RowReader *row) {
    if (headings->count == 0)
        return;
    rows_start(row, headings->rows[headings->count - 1], layout->delimiter, headings->last_line);
    if (rows_next(row) && row->count > 1 && row->count < layout->value_end && 2 * row->count >= layout->value_end)
        layout->narrow_header_line = row->line;
}

// Judged by the first data row. R quotes row names and text, but no numbers.
static RowNames find_row_names(const Layout *layout, RowReader *row) {
    rows_start(row, layout->data, layout->delimiter, layout->first_line);
    if (!rows_next(row) || row->count != layout->width || row->cells[row->count - 1].size == 0)
        return ROW_NAMES_NONE;
    size_t quotes = 0;
    for (size_t i = 0; i < row->text.size; i++)
        quotes += row->text.data[i] == '"';
    Bytes first = row->cells[0];
    CellForm form = cell_form(first);
    if (row->text.data[0] == '"' && quotes < 2 * row->count && (form == FORM_TEXT || form == FORM_WHOLE))
        return ROW_NAMES_QUOTED;
    return form == FORM_TEXT || (first.size == 1 && first.data[0] == '1') ? ROW_NAMES_POSSIBLE : ROW_NAMES_NONE;
}

bool layout_find_names(Layout *layout, const Headings *headings, RowReader *rows, Error *error) {
    layout->row_names = find_row_names(layout, rows);
    if (!choose_header(layout, headings, rows)) {
        note_narrow_header(layout, headings, rows);
        rows->count = 0;
    }
    layout->width = MAX(layout->width, rows->count);
    layout->names = json_array();
    bool added = add_names(layout, rows, false);
    for (size_t i = 0; i <= headings->count; i++) {
        Bytes text = i < headings->count ? headings->rows[i] : headings->comment;
        if (text.size > 0 && split_heading(layout, text, false, rows) && rank_header(layout, rows) > 0)
            added = added && add_names(layout, rows, true);
    }
    return added || FAIL_NO_MEMORY(error);
}
