// Finds the delimiter and the typical data row: of all ways to split a sample of lines, the one that gives the most
// values in rows of one shape.
#include <stdint.h>
#include <string.h>

#include "api/formats/table/cell.h"
#include "api/formats/table/layout.h"
#include "core/base/numbers.h"

enum { SAMPLE_LINES = 96, SECOND_VALUE_WEIGHT = 16 };

typedef struct {
    Bytes lines[SAMPLE_LINES];
    size_t count;
} Sample;

typedef struct {
    uint64_t hash; // of the row's width and the places of its text and its times
    size_t weight;
} RowShape;

typedef struct {
    char delimiter;
    RowShape shapes[SAMPLE_LINES];
    RowShape typical; // with the weight of all rows of that shape
} Split;

static bool is_line_end(char character) {
    return character == '\n' || character == '\r';
}

// Spread over the whole text, so that a long preamble cannot outvote the data.
static void take_sample(Bytes text, Sample *sample) {
    size_t at = 0;
    for (sample->count = 0; sample->count < SAMPLE_LINES; sample->count++) {
        size_t start = MAX(at, text.size / SAMPLE_LINES * sample->count);
        while (start > at && !is_line_end(text.data[start - 1]))
            start--;
        while (start < text.size && is_line_end(text.data[start]))
            start++;
        if (start == text.size)
            return;
        for (at = start; at < text.size && !is_line_end(text.data[at]);)
            at++;
        sample->lines[sample->count] = (Bytes){text.data + start, at - start};
    }
}

static bool sample_has(const Sample *sample, char character) {
    for (size_t i = 0; i < sample->count; i++)
        if (memchr(sample->lines[i].data, character, sample->lines[i].size))
            return true;
    return false;
}

// Whether text looks like cells that the wrong delimiter left joined: "5;2" or "5 2".
static bool is_joined_cells(Bytes text) {
    bool has_digit = false, has_delimiter = false, only_numbers = true;
    for (size_t i = 0; i < text.size; i++) {
        char character = text.data[i];
        has_digit |= is_digit(character);
        if (is_digit(character))
            continue;
        has_delimiter |= character && character != ' ' && strchr(TABLE_DELIMITERS, character);
        only_numbers &= strchr(" .+-eE", character) != NULL;
    }
    return has_digit && (has_delimiter || (only_numbers && memchr(text.data, ' ', text.size)));
}

static bool read_sample_row(RowReader *rows, Bytes line, char delimiter) {
    rows_start(rows, line, delimiter, 1);
    return rows_next(rows) && !rows->is_comment;
}

static size_t count_words(Bytes text) {
    size_t words = 1;
    for (size_t i = 1; i < text.size; i++)
        words += text.data[i] == ' ' && text.data[i - 1] != ' ';
    return words;
}

static RowShape shape_of(const Layout *layout, const RowReader *row) {
    RowShape shape = {row->count};
    size_t values = 0, joined = 0;
    bool after_date = false;
    for (size_t column = 0; column < row->count; column++) {
        CellForm form = cell_form(row->cells[column]);
        shape.hash = shape.hash * 0x100000001B3 + (form == FORM_TEXT ? 1 : form_is_time(form) ? 2 : 0);
        // A date and its time count once, or spaces would always win by parting them.
        values += form_is_value(form) && !(after_date && form_is_time(form));
        // Nor may they win by parting "1 Mar 2024".
        values += form_is_date(form) && !layout->as_in_0_1_0 ? count_words(row->cells[column]) - 1 : 0;
        joined += form == FORM_TEXT && is_joined_cells(row->cells[column]);
        after_date = form_is_date(form);
    }
    // A lone value weighs little: that row is more likely a setting, such as "Rate,1000".
    if (values > joined)
        shape.weight = 1 + SECOND_VALUE_WEIGHT * (values - joined - 1);
    return shape;
}

static Split try_split(const Layout *layout, const Sample *sample, char delimiter, RowReader *rows) {
    Split split = {delimiter};
    for (size_t i = 0; i < sample->count; i++)
        if (read_sample_row(rows, sample->lines[i], delimiter))
            split.shapes[i] = shape_of(layout, rows);
    for (size_t i = 0; i < sample->count; i++) {
        RowShape all = {split.shapes[i].hash};
        for (size_t j = 0; j < sample->count; j++)
            all.weight += split.shapes[j].hash == all.hash ? split.shapes[j].weight : 0;
        if (all.weight >= split.typical.weight)
            split.typical = all;
    }
    return split;
}

static void note_typical_row(Layout *layout, const RowReader *row) {
    layout->width = row->count;
    bool after_date = false;
    for (size_t column = 0; column < row->count; column++) {
        CellForm form = cell_form(row->cells[column]);
        if (after_date && form_is_time(form) && !form_is_date(form))
            layout->clock_column = column;
        after_date = form_is_date(form);
        if (form_is_value(form) && !layout->holds_values[column]) {
            layout->holds_values[column] = true;
            layout->holds_times[column] = form_is_time(form);
            layout->value_columns++;
            layout->value_end = MAX(layout->value_end, column + 1);
        }
    }
}

// The cause may be that no delimiter can split the rows. If not, it quotes the second, as the first is usually a
// header.
static bool refuse_without_values(Bytes text, RowReader *rows, Error *error) {
    size_t seen = 0;
    for (const char *delimiter = TABLE_DELIMITERS; *delimiter; delimiter++) {
        rows_start(rows, text, *delimiter, 1);
        for (seen = 0; seen < 2 && rows_next(rows);)
            seen += !rows->is_comment;
        if (rows->error.code != ERROR_NONE)
            return *error = rows->error, false;
    }
    if (seen < 2)
        return FAIL(error, ERROR_INVALID, "the file has no data rows, only a header, comments or blank lines");
    return FAIL(error, ERROR_INVALID,
                "the file has no rows of numbers: line %zu reads \"%.*s\". Separate cells with commas, semicolons, "
                "tabs or spaces, and keep units in the header",
                rows->line, QUOTED(rows->text));
}

bool layout_find_columns(Layout *layout, Bytes text, RowReader *rows, Error *error) {
    Sample sample;
    take_sample(text, &sample);
    Split best = {0};
    bool tried_absent = false;
    for (const char *delimiter = TABLE_DELIMITERS; *delimiter; delimiter++) {
        // All that the sample lacks leave its lines whole, so the first of them stands for the rest.
        bool is_absent = *delimiter != DELIMITER_SPACES && !sample_has(&sample, *delimiter);
        if (layout->delimiter ? layout->delimiter != *delimiter : is_absent && tried_absent)
            continue;
        tried_absent |= is_absent;
        Split split = try_split(layout, &sample, *delimiter, rows);
        if (split.typical.weight > best.typical.weight)
            best = split;
    }
    if (best.typical.weight == 0)
        return refuse_without_values(text, rows, error);
    layout->delimiter = best.delimiter;
    for (size_t i = 0; i < sample.count; i++)
        if (best.shapes[i].hash == best.typical.hash && read_sample_row(rows, sample.lines[i], best.delimiter))
            note_typical_row(layout, rows);
    return true;
}

RowContent layout_row_content(const Layout *layout, const RowReader *row) {
    RowContent content = {0};
    for (size_t column = 0; column < MIN(row->count, layout->value_end); column++) {
        CellForm form = layout->holds_values[column] ? cell_form(row->cells[column]) : FORM_EMPTY;
        bool fits = form_is_value(form) && form_is_time(form) == layout->holds_times[column];
        content.values += fits;
        content.texts += !fits && form >= FORM_TEXT;
    }
    return content;
}
