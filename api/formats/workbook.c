#include "api/formats/workbook.h"

#include "api/formats/choice.h"
#include "api/formats/workbook/book.h"

// With fewer rows of numbers than this, a sheet is more likely settings or notes.
enum { LEAST_TABLE_ROWS = 3 };

bool is_workbook(const Members *parts) {
    return member_named(parts, "xl/workbook.xml") != NULL;
}

// The first visible sheet with a table or, failing that, the one with the most numbers.
static bool find_table(const Book *book, size_t max_bytes, SheetText *best, size_t *chosen, Error *error) {
    for (size_t i = 0; i < json_array_size(book->sheets) && best->rows_of_data < LEAST_TABLE_ROWS; i++) {
        const json_t *sheet = json_array_get(book->sheets, i);
        SheetText candidate = {0};
        bool read =
            json_is_true(json_object_get(sheet, "hidden")) || sheet_to_text(book, sheet, max_bytes, &candidate, error);
        bool is_better = candidate.rows_of_data >= LEAST_TABLE_ROWS || candidate.numbers > best->numbers ||
                         (best->numbers == 0 && candidate.text.size > best->text.size);
        if (read && is_better) {
            buffer_free(&best->text);
            *best = candidate;
            *chosen = i;
        } else {
            buffer_free(&candidate.text);
        }
        if (!read)
            return false;
    }
    return best->text.size > 1 || FAIL(error, ERROR_INVALID, "the workbook has no sheet with anything in it");
}

static bool read_sheet(const Book *book, const char *wanted, size_t max_bytes, SheetText *sheet, json_t *facts,
                       Error *error) {
    json_t *names = json_array();
    bool listed = json_object_set_new(facts, "sheets", names) == 0;
    for (size_t i = 0; listed && i < json_array_size(book->sheets); i++)
        listed = json_array_append(names, json_object_get(json_array_get(book->sheets, i), "name")) == 0;
    if (!listed)
        return FAIL_NO_MEMORY(error);
    size_t chosen = 0;
    bool read = wanted ? choice_find(names, "sheet", wanted, &chosen, error) &&
                             sheet_to_text(book, json_array_get(book->sheets, chosen), max_bytes, sheet, error)
                       : find_table(book, max_bytes, sheet, &chosen, error);
    return read && (json_object_set(facts, "sheet", json_array_get(names, chosen)) == 0 || FAIL_NO_MEMORY(error));
}

bool workbook_read(const Members *parts, const char *wanted, size_t max_bytes, Buffer *text, json_t *facts,
                   Error *error) {
    Book book;
    SheetText sheet = {0};
    bool read = book_open(&book, parts, error) && read_sheet(&book, wanted, max_bytes, &sheet, facts, error);
    *text = sheet.text;
    book_free(&book);
    return read;
}
