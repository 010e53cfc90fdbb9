#include "api/formats/guess/unit.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

enum { WORD_BYTES = 64 };

static const char *const PREFIXES[] = {"", "f", "p", "n", "µ", "μ", "u", "m", "c", "k", "M", "G"};
static const char PREFIXED_UNITS[] = " s m g A V K N J W C T F H L l Hz Pa Ω Ohm ohm eV rad mol bar ";
static const char PLAIN_UNITS[] = " % ° °C °F deg degrees radians px pixel pixels min h yr sec seconds au AU Å ft "
                                  "rpm dB counts micron microns meters metres fps ";

bool is_listed(const char *list, const char *word, size_t length) {
    char padded[WORD_BYTES];
    if (length == 0 || length + 2 >= sizeof padded || memchr(word, ' ', length))
        return false;
    text_format(padded, sizeof padded, " %.*s ", (int)length, word);
    return strstr(list, padded) != NULL;
}

bool unit_is_time(const char *unit) {
    return is_listed(" s ms us µs μs ns ps fs sec seconds min h ", unit, strlen(unit));
}

bool unit_is_temperature(const char *unit) {
    return strstr(unit, "°") || is_listed(" K mK C F ", unit, strlen(unit));
}

static bool is_simple_unit(const char *text, size_t length) {
    if (length >= 2 && (text_starts_with(text + length - 2, "²") || text_starts_with(text + length - 2, "³")))
        length -= 2;
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++) {
        size_t prefix = strlen(PREFIXES[i]);
        if (length > prefix && text_starts_with(text, PREFIXES[i]) &&
            is_listed(PREFIXED_UNITS, text + prefix, length - prefix))
            return true;
    }
    return is_listed(PLAIN_UNITS, text, length);
}

// Such as "mm" or "m/s^2".
static bool is_known_unit(const char *text) {
    while (*text) {
        size_t length = strcspn(text, "/*^-0123456789 ");
        if (length > 0 && !is_simple_unit(text, length))
            return false;
        text += MAX(length, 1);
    }
    return true;
}

static bool set_unit(const char *start, size_t length, bool must_be_known, char unit[UNIT_BYTES]) {
    for (; length > 0 && *start == ' '; length--)
        start++;
    while (length > 0 && start[length - 1] == ' ')
        length--;
    text_format(unit, UNIT_BYTES, "%.*s", (int)length, start);
    if (length >= UNIT_BYTES || !unit[strspn(unit, "0123456789.,:^*/- ")] || (must_be_known && !is_known_unit(unit)))
        *unit = '\0';
    return *unit;
}

static bool cut_unit(char *at, size_t skipped, bool must_be_known, char unit[UNIT_BYTES]) {
    if (!at || !set_unit(at + skipped, strlen(at + skipped), must_be_known, unit))
        return false;
    *at = '\0';
    return true;
}

// The bracket that the title's last character closes, or NULL.
static char *last_bracket(char *title) {
    size_t length = strlen(title), depth = 0;
    if (length == 0 || !strchr(")]", title[length - 1]))
        return NULL;
    for (size_t i = length; i-- > 0;) {
        depth += title[i] == ')' || title[i] == ']';
        if ((title[i] == '(' || title[i] == '[') && --depth == 0)
            return title + i;
    }
    return NULL;
}

// Anything is a unit in "x (mm)", "x [mm]" and "x / mm". In "x(mm)", "x/mm", "x in mm" and "x_mm" it must be known,
// since "x(t)" and "dx/dt" have none, and a letter after an underscore is more often an index.
void unit_take(char *title, char unit[UNIT_BYTES]) {
    char *open = last_bracket(title), *bar = strrchr(title, '_');
    if (open) {
        bool is_apart = open == title || open[-1] == ' ' || *open == '[';
        if (set_unit(open + 1, strlen(open) - 2, !is_apart, unit))
            *open = '\0';
        return;
    }
    bool bar_may_do = bar && bar[1] && (bar[2] || strchr("sm", bar[1])) && !strpbrk(bar, "0123456789");
    if (!cut_unit(strstr(title, " / "), strlen(" / "), false, unit) && !cut_unit(strchr(title, '/'), 1, true, unit) &&
        !cut_unit(strstr(title, " in "), strlen(" in "), true, unit) && bar_may_do)
        cut_unit(bar, 1, true, unit);
}

void unit_from_header(const char *cell, const char *name, char unit[UNIT_BYTES]) {
    size_t length = strlen(cell);
    bool is_short_name = length == 1 && !strchr("smgV", *cell) && strcasestr(name, cell); // "T" under "POSITION_T"
    if (length >= 2 && strchr("([", *cell) && strchr(")]", cell[length - 1]))
        set_unit(cell + 1, length - 2, false, unit);
    else if (!is_short_name)
        set_unit(cell, length, true, unit);
}
