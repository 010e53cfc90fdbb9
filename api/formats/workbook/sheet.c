// A sheet becomes the text that saving it between tabs would give, but with every digit and with dates in ISO form. So
// titles, units and notes round the table are read as in any other file.
#include <math.h>
#include <string.h>

#include "api/formats/table/cell.h"
#include "api/formats/table/rows.h"
#include "api/formats/workbook/book.h"
#include "api/formats/workbook/xml.h"
#include "api/spec/digits.h"
#include "core/base/numbers.h"

enum {
    MAX_ROWS = 1 << 20, // Excel's own limit
    SERIAL_OF_1970 = 25569,
    DAYS_FROM_1900_TO_1904 = 1462,
    LAST_SERIAL = 2958466,          // the year 10000
    LONGEST_DURATION = 10000,       // days; past this a clock's value is a date whose day is not shown
    SERIAL_ERROR_MICROSECONDS = 10, // of a date saved with 15 digits
};

typedef enum { CELL_NUMBER, CELL_SHARED, CELL_BOOLEAN, CELL_TEXT } CellKind;

typedef struct {
    const Book *book;
    size_t max_bytes;
    SheetText *out;
    size_t row, column;           // of the current cell, from 0
    size_t next_row, next_column; // where a row or a cell lies that does not say
    size_t lines, tabs, width;    // written so far: whole lines, tabs on the last, and the most cells on any
    size_t margin;                // the empty columns left of all cells
    size_t row_numbers;
    CellKind kind;
    int shows;
    bool has_formula, in_phonetic;
    Buffer value;
} SheetReader;

// "AB12" is in column 27.
static size_t column_of(Bytes reference, size_t otherwise) {
    size_t column = 0;
    for (size_t i = 0; i < MIN(reference.size, 4) && reference.data[i] >= 'A' && reference.data[i] <= 'Z'; i++)
        column = 26 * column + (size_t)(reference.data[i] - 'A' + 1);
    return column > 0 ? column - 1 : otherwise;
}

static void open_cell(SheetReader *reader, const XmlTag *tag) {
    Bytes type = xml_attribute(tag, "t");
    size_t style = bytes_count(xml_attribute(tag, "s"));
    reader->column = column_of(xml_attribute(tag, "r"), reader->next_column);
    reader->next_column = reader->column + 1;
    reader->kind = type.size == 0 || bytes_equal(type, "n") ? CELL_NUMBER
                   : bytes_equal(type, "s")                 ? CELL_SHARED
                   : bytes_equal(type, "b")                 ? CELL_BOOLEAN
                                                            : CELL_TEXT;
    reader->shows = style < reader->book->styles.size ? reader->book->styles.data[style] : 0;
    reader->has_formula = false;
    buffer_truncate(&reader->value, 0);
}

static void open_in_sheet(void *context, const XmlTag *tag, Error *error) {
    (void)error;
    SheetReader *reader = context;
    if (strcmp(tag->name, "c") == 0) {
        open_cell(reader, tag);
    } else if (strcmp(tag->name, "row") == 0) {
        size_t number = bytes_count(xml_attribute(tag, "r"));
        reader->row = number > 0 ? number - 1 : reader->next_row;
        reader->next_row = reader->row + 1;
        reader->next_column = reader->row_numbers = 0;
    }
    reader->has_formula |= strcmp(tag->name, "f") == 0;
    reader->in_phonetic |= strcmp(tag->name, "rPh") == 0;
}

static void repeat(Buffer *out, char character, size_t count) {
    char *added = buffer_extend(out, count);
    if (added)
        memset(added, character, count);
}

static bool move_to_cell(SheetReader *reader, Error *error) {
    if (reader->row >= MAX_ROWS || reader->column >= TABLE_MAX_COLUMNS)
        return FAIL(error, ERROR_INVALID, "row %zu of the sheet has a cell beyond %d rows or %d columns",
                    reader->row + 1, MAX_ROWS, TABLE_MAX_COLUMNS);
    Buffer *text = &reader->out->text;
    bool line_is_begun = reader->width > 0 && reader->row == reader->lines;
    if (reader->row < reader->lines || (line_is_begun && reader->column <= reader->tabs))
        return FAIL(error, ERROR_INVALID, "the workbook is damaged: row %zu is out of order; save it again, or as CSV",
                    reader->row + 1);
    repeat(text, '\n', reader->row - reader->lines);
    repeat(text, '\t', reader->column - (line_is_begun ? reader->tabs : 0));
    reader->margin = MIN(reader->margin, reader->column);
    reader->lines = reader->row;
    reader->tabs = reader->column;
    reader->width = MAX(reader->width, reader->column + 1);
    return true;
}

static void write_text(Buffer *out, const char *text) {
    const char *quote = strchr(text, '"') ? "\"" : "";
    buffer_puts(out, quote);
    for (; *text; text++) {
        buffer_append(out, (unsigned char)*text < ' ' ? " " : text, 1);
        if (*text == '"')
            buffer_puts(out, quote);
    }
    buffer_puts(out, quote);
}

// A serial counts days. Spreadsheets keep times to the millisecond, which a serial can only come close to.
static void write_serial(const SheetReader *reader, double serial, Buffer *out) {
    double days = floor(serial), microseconds = round((serial - days) * SECONDS_PER_DAY * 1e6);
    if (days > 0 && fabs(remainder(microseconds, 1000)) <= SERIAL_ERROR_MICROSECONDS)
        microseconds -= remainder(microseconds, 1000);
    double seconds = days * SECONDS_PER_DAY + floor(microseconds / 1e6);
    int nanoseconds = 1000 * (int)fmod(microseconds, 1e6);
    if (!(reader->shows & SHOWS_DATE) && serial < LONGEST_DURATION) {
        write_clock(out, seconds, nanoseconds);
        return;
    }
    int days_to_1970 = SERIAL_OF_1970 - (reader->book->counts_from_1904 ? DAYS_FROM_1900_TO_1904 : 0);
    write_date(out, seconds - (double)days_to_1970 * SECONDS_PER_DAY, nanoseconds,
               reader->shows & SHOWS_CLOCK || microseconds > 0);
}

static void write_number(SheetReader *reader, Buffer *out) {
    double serial;
    if (reader->shows && digits_parse(reader->value.data, reader->value.size, &serial) && serial >= 0 &&
        serial < LAST_SERIAL)
        write_serial(reader, serial, out);
    else
        write_text(out, reader->value.data);
    reader->out->numbers++;
    reader->out->rows_of_data += ++reader->row_numbers == 2;
}

static const char *shared_string(const Book *book, size_t index) {
    size_t start;
    if (index >= book->string_starts.size / sizeof start)
        return "#REF!";
    memcpy(&start, book->string_starts.data + index * sizeof start, sizeof start);
    return book->strings.data + start;
}

static bool refuse_size(size_t max_bytes, Error *error) {
    return FAIL(error, ERROR_TOO_LARGE, "as text the sheet is larger than the limit of %zu bytes", max_bytes);
}

static void close_cell(SheetReader *reader, Error *error) {
    Buffer *out = &reader->out->text, *value = &reader->value;
    bool uncalculated = value->size == 0 && reader->has_formula && reader->kind == CELL_NUMBER;
    if ((value->size == 0 && !uncalculated) || !move_to_cell(reader, error))
        return;
    if (uncalculated)
        buffer_puts(out, "a formula whose value was not saved");
    else if (reader->kind == CELL_NUMBER)
        write_number(reader, out);
    else if (reader->kind == CELL_SHARED)
        write_text(out, shared_string(reader->book, bytes_count(buffer_bytes(value))));
    else
        write_text(out, reader->kind == CELL_TEXT ? value->data : *value->data == '1' ? "TRUE" : "FALSE");
    if (out->size > reader->max_bytes)
        refuse_size(reader->max_bytes, error);
}

static void close_in_sheet(void *context, const char *name, Bytes text, Error *error) {
    SheetReader *reader = context;
    if (strcmp(name, "c") == 0)
        close_cell(reader, error);
    else if (strcmp(name, "v") == 0 || (strcmp(name, "t") == 0 && !reader->in_phonetic))
        buffer_append(&reader->value, text.data, text.size);
    reader->in_phonetic &= strcmp(name, "rPh") != 0;
}

// A sheet leaves out the empty cells that end a row, which in text would be a row cut short. The margin goes.
static bool pad_rows(const SheetReader *reader, Error *error) {
    Buffer *text = &reader->out->text;
    size_t max_bytes = reader->max_bytes;
    Buffer padded = {0};
    buffer_puts(text, "\n");
    for (size_t start = 0, end; start < text->size && padded.size <= max_bytes; start = end + 1) {
        size_t cells = 1;
        for (end = start; end + 1 < text->size && text->data[end] != '\n'; end++)
            cells += text->data[end] == '\t';
        if (end > start + reader->margin) {
            buffer_append(&padded, text->data + start + reader->margin, end - start - reader->margin);
            repeat(&padded, '\t', reader->width - cells);
        }
        buffer_puts(&padded, "\n");
    }
    padded.failed |= text->failed;
    buffer_free(text);
    *text = padded;
    return padded.failed ? FAIL_NO_MEMORY(error) : padded.size <= max_bytes || refuse_size(max_bytes, error);
}

bool sheet_to_text(const Book *book, const json_t *sheet, size_t max_bytes, SheetText *out, Error *error) {
    *out = (SheetText){0};
    SheetReader reader = {.book = book, .max_bytes = max_bytes, .out = out, .margin = TABLE_MAX_COLUMNS};
    bool read = xml_read(book_part(book, json_string_value(json_object_get(sheet, "id"))),
                         (XmlHandlers){.open = open_in_sheet, .close = close_in_sheet, .context = &reader}, error);
    out->text.failed |= reader.value.failed;
    buffer_free(&reader.value);
    return read && pad_rows(&reader, error);
}
