// Lines without quotes, which is nearly all of them, are split in place: through libcsv, like the others, a whole
// upload takes 1.4 to 1.9 times as long.
#include "api/formats/table/rows.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum { MAX_QUOTED_ROW_BYTES = 1 << 20, PARSER_BLOCK_BYTES = 1 << 14 };

static const char NO_BREAK_SPACE[] = "\xC2\xA0";

RowReader *rows_create(void) {
    RowReader *rows = calloc(1, sizeof *rows);
    if (rows) {
        csv_init(&rows->parser, 0);
        csv_set_blk_size(&rows->parser, PARSER_BLOCK_BYTES);
    }
    return rows;
}

void rows_destroy(RowReader *rows) {
    if (!rows)
        return;
    csv_free(&rows->parser);
    buffer_free(&rows->unquoted);
    buffer_free(&rows->spaced);
    free(rows);
}

static const char *find(const char *from, const char *end, char wanted) {
    const char *found = memchr(from, wanted, (size_t)(end - from));
    return found ? found : end;
}

void rows_start(RowReader *rows, Bytes text, char delimiter, size_t line) {
    rows->at = text.data;
    rows->end = text.data + text.size;
    rows->next_feed = find(rows->at, rows->end, '\n');
    rows->next_return = find(rows->at, rows->end, '\r');
    rows->next_quote = find(rows->at, rows->end, '"');
    rows->delimiter = delimiter;
    rows->next_line = line;
    rows->error.code = ERROR_NONE;
}

static const char *upcoming(const RowReader *rows, const char **remembered, char wanted) {
    if (*remembered < rows->at)
        *remembered = find(rows->at, rows->end, wanted);
    return *remembered;
}

static Bytes take_line(RowReader *rows) {
    const char *feed = upcoming(rows, &rows->next_feed, '\n'), *back = upcoming(rows, &rows->next_return, '\r');
    const char *start = rows->at, *stop = MIN(feed, back);
    rows->at = stop == rows->end ? stop : stop + 1;
    if (rows->at == feed && feed < rows->end)
        rows->at++;
    rows->next_line++;
    return (Bytes){start, (size_t)(stop - start)};
}

// Spaces, tabs, and the zeros and other control characters that pad fixed-width exports.
static bool is_space(char character) {
    return (unsigned char)character <= ' ';
}

static inline Bytes trim(const char *start, const char *stop) {
    while (start < stop && (is_space(*start) || (stop - start >= 2 && memcmp(start, NO_BREAK_SPACE, 2) == 0)))
        start += is_space(*start) ? 1 : 2;
    while (start < stop && (is_space(stop[-1]) || (stop - start >= 2 && memcmp(stop - 2, NO_BREAK_SPACE, 2) == 0)))
        stop -= is_space(stop[-1]) ? 1 : 2;
    return (Bytes){start, (size_t)(stop - start)};
}

static bool add_cell(RowReader *rows, Bytes cell) {
    if (rows->count == TABLE_MAX_COLUMNS)
        return FAIL(&rows->error, ERROR_INVALID,
                    "line %zu has more than %d columns; a table needs a row for each measurement", rows->line,
                    TABLE_MAX_COLUMNS);
    rows->cells[rows->count++] = cell;
    return true;
}

static void split_at_spaces(RowReader *rows, const char *at, const char *end) {
    for (;;) {
        while (at < end && is_space(*at))
            at++;
        const char *start = at;
        while (at < end && !is_space(*at))
            at++;
        if (at == start || !add_cell(rows, (Bytes){start, (size_t)(at - start)}))
            return;
    }
}

static void split_at_delimiter(RowReader *rows, const char *at, const char *end) {
    for (;;) {
        const char *stop = find(at, end, rows->delimiter);
        if (!add_cell(rows, trim(at, stop)) || stop == end)
            return;
        at = stop + 1;
    }
}

// The buffer may still move, so only the size is kept for now.
static void on_cell(void *text, size_t size, void *context) {
    RowReader *rows = context;
    if (!text && rows->delimiter == DELIMITER_SPACES)
        return;
    if (add_cell(rows, (Bytes){NULL, size}))
        buffer_append(&rows->unquoted, text, size);
}

static void on_row_end(int terminator, void *context) {
    (void)terminator;
    ((RowReader *)context)->row_ended = true;
}

// libcsv takes one delimiter, so where any run of spaces and tabs is one, they all become spaces.
static Bytes with_plain_spaces(RowReader *rows, Bytes line) {
    buffer_truncate(&rows->spaced, 0);
    char *copy = buffer_extend(&rows->spaced, line.size);
    rows->unquoted.failed |= !copy;
    for (size_t i = 0; copy && i < line.size; i++)
        copy[i] = (char)(is_space(line.data[i]) ? ' ' : line.data[i]);
    return copy ? (Bytes){copy, line.size} : line;
}

static bool parse_quoted_line(RowReader *rows, Bytes line) {
    if (rows->delimiter == DELIMITER_SPACES)
        line = with_plain_spaces(rows, line);
    return csv_parse(&rows->parser, line.data, line.size, on_cell, on_row_end, rows) == line.size &&
           csv_parse(&rows->parser, "\n", 1, on_cell, on_row_end, rows) == 1;
}

static bool split_quoted(RowReader *rows) {
    const unsigned char options = CSV_EMPTY_IS_NULL | CSV_REPALL_NL;
    csv_fini(&rows->parser, NULL, NULL, NULL);
    csv_set_opts(&rows->parser, options);
    csv_set_delim(&rows->parser, (unsigned char)rows->delimiter);
    buffer_truncate(&rows->unquoted, 0);
    buffer_extend(&rows->unquoted, 0);
    rows->row_ended = false;
    Bytes line = rows->text;
    while (rows->text.size <= MAX_QUOTED_ROW_BYTES && parse_quoted_line(rows, line) && !rows->row_ended &&
           rows->at < rows->end) {
        // A cell may hold line breaks, but then only well-formed quoting shows that it is not swallowing rows.
        csv_set_opts(&rows->parser, options | CSV_STRICT);
        line = take_line(rows);
        rows->text.size = (size_t)(line.data + line.size - rows->text.data);
    }
    if (!rows->row_ended)
        return FAIL(&rows->error, ERROR_INVALID, "line %zu opens a quote (\") that is not closed; close or remove it",
                    rows->line);
    if (rows->unquoted.failed)
        return FAIL_NO_MEMORY(&rows->error);
    const char *at = rows->unquoted.data;
    for (size_t i = 0; i < rows->count; i++) {
        const char *stop = at + rows->cells[i].size;
        rows->cells[i] = trim(at, stop);
        at = stop;
    }
    return true;
}

static bool opens_with(const char *at, const char *end, const char *prefix) {
    return (size_t)(end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

// Where a comment's words begin, or NULL if the line is no comment.
static const char *comment_start(const char *at, const char *end) {
    static const char *const SPREADSHEET_ERRORS[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"};
    while (at < end && *at == ' ')
        at++;
    if (at == end || !(*at == '#' || *at == '%' || opens_with(at, end, "//") || opens_with(at, end, "```")))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(SPREADSHEET_ERRORS); i++)
        if (opens_with(at, end, SPREADSHEET_ERRORS[i]))
            return NULL;
    for (char mark = *at; at < end && *at == mark;)
        at++;
    return at;
}

static void read_row(RowReader *rows) {
    const char *quote = upcoming(rows, &rows->next_quote, '"');
    rows->line = rows->next_line;
    rows->text = take_line(rows);
    rows->count = 0;
    const char *end = rows->text.data + rows->text.size, *comment = comment_start(rows->text.data, end);
    rows->is_comment = comment != NULL;
    if (!comment && quote < end)
        split_quoted(rows);
    else if (rows->delimiter == DELIMITER_SPACES)
        split_at_spaces(rows, comment ? comment : rows->text.data, end);
    else
        split_at_delimiter(rows, comment ? comment : rows->text.data, end);
    if (comment)
        rows->error.code = ERROR_NONE; // a comment may have any number of words
}

bool rows_next(RowReader *rows) {
    while (rows->at < rows->end) {
        read_row(rows);
        if (rows->error.code != ERROR_NONE)
            return false;
        for (size_t i = 0; i < rows->count; i++)
            if (rows->cells[i].size > 0)
                return true;
    }
    return false;
}
