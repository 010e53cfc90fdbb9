#include "api/formats/table/survey.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum {
    // Rows that stop early are a way of saving empty cells when there are this many, and damage otherwise.
    HABITUAL_SHORT_ROWS = 3,
    HABITUAL_SHORT_PERCENT = 1,
};

// Irregular rows seen so far. Whether they are faults depends on what follows.
typedef struct {
    size_t short_rows;
    Error first_short;
    Error first_text;
} Irregular;

void survey_rewind(Survey *survey) {
    survey->grid_rows_read = 0;
    if (!survey->grid)
        rows_start(survey->rows, survey->layout.data, survey->layout.delimiter, survey->layout.first_line);
}

bool survey_next_row(Survey *survey) {
    if (survey->grid)
        return ++survey->grid_rows_read <= survey->grid->rows;
    while (rows_next(survey->rows))
        if (!survey->rows->is_comment)
            return true;
    return false;
}

Cell survey_cell(const Survey *survey, size_t column) {
    if (survey->grid)
        return grid_cell(survey->grid, survey->grid_rows_read - 1, column, survey->columns[column].style);
    if (column >= survey->rows->count)
        return (Cell){FORM_EMPTY, .number = NAN};
    return cell_parse_in_row(survey->rows->cells, column, survey->columns[column].style);
}

Bytes survey_cell_text(Survey *survey, size_t column) {
    return survey->grid ? grid_text(survey->grid, survey->grid_rows_read - 1, column, &survey->grid_text)
                        : rows_cell(survey->rows, column);
}

size_t survey_line(const Survey *survey) {
    if (!survey->grid)
        return survey->rows->line;
    return survey->grid->lines ? survey->grid->lines[survey->grid_rows_read - 1] : survey->grid_rows_read;
}

static bool refuse_width(const Layout *layout, const RowReader *row, Error *error) {
    const char *fix = row->count > layout->width              ? "put quotes round any cell that holds the delimiter"
                      : layout->delimiter == DELIMITER_SPACES ? "write NaN for a missing value"
                                                              : "keep the delimiter of an empty cell";
    return FAIL(error, ERROR_INVALID,
                "line %zu has %zu cell%s where the table has %zu columns: \"%.*s\". Correct or delete the line; %s",
                row->line, row->count, row->count == 1 ? "" : "s", layout->width, QUOTED(row->text), fix);
}

// Extra cells are harmless when they are notes beside the table, which cannot have shifted a value.
static bool check_long_row(Survey *survey, Error *error) {
    const Layout *layout = &survey->layout;
    const RowReader *row = survey->rows;
    if (form_is_value(cell_form(row->cells[layout->value_end])) &&
        (layout->value_end == layout->width || row->cells[layout->width].size > 0))
        return refuse_width(layout, row, error);
    ColumnProfile *last = &survey->columns[layout->width - 1];
    if (layout->value_end < layout->width && row->cells[layout->width].size > 0 && !last->spilled_line)
        last->spilled_line = row->line;
    return true;
}

// Words and no values, unless it is a whole row whose values are all missing.
static bool is_text_row(const Survey *survey, const Cell *cells, size_t count) {
    bool has_text = false, has_text_for_value = false;
    for (size_t column = 0; column < count; column++) {
        bool expected = survey->layout.holds_values[column];
        if (expected && form_is_value(cells[column].form))
            return false;
        has_text |= cells[column].form == FORM_TEXT;
        has_text_for_value |= expected && cells[column].form == FORM_TEXT;
    }
    return has_text_for_value || (has_text && count < survey->layout.value_end);
}

// Notes under a table may mention numbers, but not where and as a row of data has them.
static bool is_prose(const Layout *layout, const RowReader *row) {
    RowContent content = layout_row_content(layout, row);
    return content.texts > 0 &&
           (content.texts > content.values || row->count < layout->value_end || row->count > layout->width);
}

static bool survey_row(Survey *survey, Cell *cells, Irregular *irregular, Error *error) {
    const Layout *layout = &survey->layout;
    const RowReader *row = survey->rows;
    size_t count = MIN(row->count, layout->width);
    for (size_t column = 0; column < count; column++)
        cells[column] = survey_cell(survey, column);
    bool under_text = irregular->first_text.code != ERROR_NONE;
    if (is_text_row(survey, cells, count) || (under_text && is_prose(layout, row))) {
        survey->rows_set_aside++;
        if (irregular->first_text.code == ERROR_NONE)
            error_set(&irregular->first_text, ERROR_INVALID,
                      "line %zu has text between rows of data, as if a second table began: \"%.*s\". Upload each table "
                      "by itself, or delete the line or start it with #",
                      row->line, QUOTED(row->text));
        return true;
    }
    if (under_text)
        return *error = irregular->first_text, false;
    if (row->count > layout->width && !check_long_row(survey, error))
        return false;
    if (row->count < layout->value_end && irregular->short_rows++ == 0)
        refuse_width(layout, row, &irregular->first_short);
    for (size_t column = 0; column < count; column++)
        profile_add(&survey->columns[column], cells[column], row->cells[column], row->line);
    survey->row_count++;
    return true;
}

static bool survey_rows(Survey *survey, Cell *cells, Error *error) {
    for (size_t column = 0; column < survey->layout.width; column++)
        profile_reset(&survey->columns[column]);
    survey->row_count = survey->rows_set_aside = 0;
    Irregular irregular = {0};
    RowReader *row = survey->rows;
    for (survey_rewind(survey); rows_next(row);) {
        if (row->is_comment)
            survey->rows_set_aside += layout_row_content(&survey->layout, row).values == survey->layout.value_columns;
        else if (!survey_row(survey, cells, &irregular, error))
            return false;
    }
    if (row->error.code != ERROR_NONE)
        return *error = row->error, false;
    bool habitual = survey->layout.delimiter != DELIMITER_SPACES && irregular.short_rows >= HABITUAL_SHORT_ROWS &&
                    irregular.short_rows * 100 >= survey->row_count * HABITUAL_SHORT_PERCENT;
    if (irregular.short_rows > 0 && !habitual)
        return *error = irregular.first_short, false;
    return true;
}

// The rare table with thousands separators or the day first is passed over again, in its own style.
static bool survey_columns(Survey *survey, Error *error) {
    const Layout *layout = &survey->layout;
    survey->columns = calloc(layout->width, sizeof *survey->columns);
    Cell *cells = calloc(layout->width, sizeof *cells);
    bool surveyed = (survey->columns && cells) || FAIL_NO_MEMORY(error);
    do
        surveyed = surveyed && survey_rows(survey, cells, error);
    while (surveyed && profiles_settle(survey->columns, layout->width, layout->delimiter));
    free(cells);
    return surveyed;
}

// "0,5,1,25" under the header "t,x" would otherwise pass as four columns of whole numbers.
static bool check_commas(const Survey *survey, Error *error) {
    const Layout *layout = &survey->layout;
    if (layout->delimiter != ',' || !layout->narrow_header_line)
        return true;
    for (size_t column = 0; column < layout->width; column++)
        if (survey->columns[column].counts[FORM_DECIMAL_POINT] + survey->columns[column].counts[FORM_DECIMAL_COMMA] > 0)
            return true;
    return FAIL(
        error, ERROR_INVALID,
        "line %zu has more cells than the header on line %zu has names, so its commas may be decimal marks too. "
        "Save the file with semicolons between cells, or name every column",
        layout->first_line, layout->narrow_header_line);
}

static bool has_leading_zero(Bytes cell) {
    return cell.size > 1 && cell.data[0] == '0';
}

// So would one column of "0,04" as two, but for the zeros that no count begins with. Two names settle it.
static bool check_lone_column(Survey *survey, const Headings *headings, Error *error) {
    Bytes header = headings->count > 0 ? headings->rows[headings->count - 1] : headings->comment;
    if (survey->layout.delimiter != ',' || survey->layout.width != 2 ||
        survey->columns[0].counts[FORM_WHOLE] < survey->row_count ||
        survey->columns[1].counts[FORM_WHOLE] + survey->columns[1].counts[FORM_EMPTY] < survey->row_count ||
        (header.size > 0 && memchr(header.data, ',', header.size)))
        return true;
    for (survey_rewind(survey); survey_next_row(survey);)
        if (has_leading_zero(survey_cell_text(survey, 1)))
            return FAIL(error, ERROR_INVALID,
                        "line %zu, \"%.*s\", could be one number with a decimal comma, or two. Save the file with "
                        "decimal points, or name both columns with a comma between",
                        survey_line(survey), QUOTED(survey->rows->text));
    return true;
}

// A delimiter at the end of each line makes no column.
static void drop_empty_last_columns(Survey *survey) {
    Layout *layout = &survey->layout;
    for (; layout->width > layout->value_end; layout->width--) {
        const ColumnProfile *last = &survey->columns[layout->width - 1];
        if (profile_type(last) != HOLDS_NOTHING || json_array_size(json_array_get(layout->names, layout->width - 1)))
            return;
    }
}

static bool check_line_ends(Bytes text, Error *error) {
    return memchr(text.data, '\n', text.size) || memchr(text.data, '\r', text.size) ||
           FAIL(error, ERROR_INVALID,
                "the file is all on line 1, and a table needs a line for each row; curl's -d removes the line ends, so "
                "send it with --data-binary @FILE");
}

bool survey_text(Survey *survey, Bytes text, Error *error) {
    survey->rows = rows_create();
    if (!survey->rows)
        return FAIL_NO_MEMORY(error);
    Headings headings;
    const bool is_upload = survey->layout.first_line == 0; // what was once accepted stays readable
    if (!check_line_ends(text, error) || !layout_find_columns(&survey->layout, text, survey->rows, error) ||
        !layout_find_start(&survey->layout, text, survey->rows, &headings, error) ||
        !layout_find_names(&survey->layout, &headings, survey->rows, error) || !survey_columns(survey, error) ||
        !check_commas(survey, error) || (is_upload && !check_lone_column(survey, &headings, error)))
        return false;
    drop_empty_last_columns(survey);
    return survey_summarize(survey, error);
}

static void survey_grid_column(Survey *survey, size_t column) {
    ColumnProfile *profile = &survey->columns[column];
    const size_t length = survey->grid->columns[column].length;
    profile_reset(profile);
    for (survey_rewind(survey); survey->grid_rows_read < length && survey_next_row(survey);) {
        Cell cell = survey_cell(survey, column);
        bool needs_text = profile->counts[cell.form] == 0 || cell.form == FORM_CLOCK ||
                          (cell.form == FORM_TEXT && !profile->texts_differ);
        profile_add(profile, cell, needs_text ? survey_cell_text(survey, column) : (Bytes){0}, survey_line(survey));
    }
}

bool survey_grid(Survey *survey, const Grid *grid, Error *error) {
    if (grid->width == 0)
        return FAIL(error, ERROR_INVALID, "the array has no field of numbers, text or dates");
    survey->grid = grid;
    survey->row_count = grid->rows;
    survey->layout.width = grid->width;
    survey->layout.first_line = grid->lines ? grid->lines[0] : 1;
    survey->layout.names = json_incref(grid->names);
    survey->columns = calloc(grid->width, sizeof *survey->columns);
    if (!survey->columns)
        return FAIL_NO_MEMORY(error);
    do
        for (size_t column = 0; column < grid->width; column++)
            survey_grid_column(survey, column);
    while (profiles_settle(survey->columns, grid->width, ','));
    return survey_summarize(survey, error);
}

void survey_free(Survey *survey) {
    json_decref(survey->layout.names);
    free(survey->columns);
    rows_destroy(survey->rows);
    buffer_free(&survey->grid_text);
}
