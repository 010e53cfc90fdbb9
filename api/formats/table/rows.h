// Splitting text into rows of cells.
#pragma once

#include <csv.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

enum { TABLE_MAX_COLUMNS = 4096 };

// As a delimiter, any run of spaces and tabs.
#define DELIMITER_SPACES ' '

// For printf's "%.*s": the start of a cell or a row.
#define QUOTED(bytes) (int)((bytes).size < 60 ? (bytes).size : 60), (bytes).data

typedef struct {
    // The current row, valid until the next.
    Bytes text;
    size_t line;     // where it starts, from 1
    bool is_comment; // its cells are what follows the comment's mark
    size_t count;
    Bytes cells[TABLE_MAX_COLUMNS]; // trimmed and unquoted

    Error error; // set when reading stopped before the end
    char delimiter;

    const char *at, *end;
    const char *next_feed, *next_return, *next_quote; // each is searched for once, not once a line
    size_t next_line;
    struct csv_parser parser;
    Buffer unquoted, spaced;
    bool row_ended;
} RowReader;

// NULL without memory.
RowReader *rows_create(void);
void rows_destroy(RowReader *rows);

// Starts again on `text`, whose first line has the number `line`.
void rows_start(RowReader *rows, Bytes text, char delimiter, size_t line);

// Moves to the next row that has anything in a cell. False at the end, or with `rows->error` set.
bool rows_next(RowReader *rows);

// Past the row's end, an empty cell.
static inline Bytes rows_cell(const RowReader *rows, size_t column) {
    return column < rows->count ? rows->cells[column] : (Bytes){"", 0};
}
