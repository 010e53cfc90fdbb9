// What the sheets of a workbook share (ECMA-376, part 1, section 18).
#pragma once

#include <jansson.h>

#include "api/formats/unpack.h"

// How a cell's number is shown: flags, of which none means a plain number.
enum { SHOWS_DATE = 1, SHOWS_CLOCK = 2 };

typedef struct {
    const Members *parts;
    json_t *sheets;       // [{name, id, hidden}], in order
    json_t *paths;        // each part's path, by its id
    Buffer strings;       // the shared strings, each ending in NUL
    Buffer string_starts; // a size_t for each
    Buffer styles;        // a byte of SHOWS_ flags for each
    bool counts_from_1904;
} Book;

// Free it after a failure too.
bool book_open(Book *book, const Members *parts, Error *error);
void book_free(Book *book);

// The part with this id, or NULL.
const Member *book_part(const Book *book, const char *id);

typedef struct {
    Buffer text;         // cells between tabs, with row n on line n
    size_t numbers;      // cells that hold one, or a date
    size_t rows_of_data; // rows with two or more
} SheetText;

// `sheet` is one of `book->sheets`. The caller frees the text, after a failure too.
bool sheet_to_text(const Book *book, const json_t *sheet, size_t max_bytes, SheetText *out, Error *error);
