#include "api/formats/table/cell.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/base/numbers.h"

static const char *const NO_VALUE_WORDS[] = {"nan",  "-nan", "+nan", "na", "n/a", "#n/a", "<na>", "nat",
                                             "null", "none", "-",    "--", "---", "–",    "—"};
static const char *const INFINITE_WORDS[] = {"inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"};

static bool is_one_of(Bytes text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == text.size && strncasecmp(words[i], text.data, text.size) == 0)
            return true;
    return false;
}

Cell cell_parse(Bytes text, CellStyle style) {
    Cell cell = {FORM_EMPTY, .number = NAN};
    if (text.size == 0 || cell_parse_number(text, style, &cell) || cell_parse_time(text, style, &cell))
        return cell;
    if (is_one_of(text, INFINITE_WORDS, COUNT_OF(INFINITE_WORDS)))
        return (Cell){FORM_INFINITE, .number = NAN};
    return (Cell){is_one_of(text, NO_VALUE_WORDS, COUNT_OF(NO_VALUE_WORDS)) ? FORM_NO_VALUE : FORM_TEXT, .number = NAN};
}

Cell cell_parse_in_row(const Bytes *cells, size_t column, CellStyle style) {
    Cell cell = cell_parse(cells[column], style);
    if (!form_is_time(cell.form) || form_is_date(cell.form) || column == 0)
        return cell;
    Bytes before = cells[column - 1];
    Cell date = cell_parse(before, style);
    if (!form_is_date(date.form) || memchr(before.data, ':', before.size))
        return cell;
    return (Cell){date.form, cell.nanoseconds, date.number + cell.number};
}
