#include "api/formats/table/cell.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/numbers.h"

static const char *const NO_VALUE_WORDS[] = {"nan",  "-nan", "+nan", "na", "n/a", "#n/a", "<na>", "nat",
                                             "null", "none", "-",    "--", "---", "–",    "—"};
static const char *const INFINITE_WORDS[] = {"inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"};

static bool is_one_of(Bytes text, const char *const *words, size_t count) {
    const char initial = (char)tolower((unsigned char)*text.data);
    for (size_t i = 0; i < count; i++)
        if (*words[i] == initial && strlen(words[i]) == text.size && strncasecmp(words[i], text.data, text.size) == 0)
            return true;
    return false;
}

static Cell parse_other(Bytes text, CellStyle style) {
    Cell time = cell_parse_time(text, style);
    if (time.form != FORM_TEXT)
        return time;
    if (is_one_of(text, INFINITE_WORDS, COUNT_OF(INFINITE_WORDS)))
        return (Cell){FORM_INFINITE, .number = NAN};
    return is_one_of(text, NO_VALUE_WORDS, COUNT_OF(NO_VALUE_WORDS)) ? (Cell){FORM_NO_VALUE, .number = NAN} : TEXT_CELL;
}

Cell cell_parse(Bytes text, CellStyle style) {
    if (text.size == 0)
        return (Cell){FORM_EMPTY, .number = NAN};
    Cell number = cell_parse_number(text, style);
    return number.form != FORM_TEXT ? number : parse_other(text, style);
}

Cell cell_after(Bytes before, Cell clock, CellStyle style) {
    Cell date = cell_parse(before, style);
    if (!form_is_date(date.form) || memchr(before.data, ':', before.size))
        return clock;
    return (Cell){date.form, clock.nanoseconds, date.number + clock.number};
}
