// Tells how a number is written, with either decimal mark and with separated thousands, and respells it for from_chars.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/table/cell.h"
#include "api/spec/digits.h"

enum {
    MAX_NUMBER_BYTES = 400, // 1e308 written out in full
    GROUP_DIGITS = 3,
};

static const char MINUS_SIGN[] = "−";

// The digits of a number and what lies between them, before any exponent.
typedef struct {
    size_t digit_count;
    size_t first_run, last_run; // digits before the first mark and after the last
    size_t mark_count;
    char first_mark, last_mark; // '.', ',', or ' ' for any other separator of thousands
    bool regular;               // all marks but the last are the same, each with three digits after it
} Digits;

static inline size_t take_digits(const char **at, const char *end) {
    const char *start = *at, *next = start;
    while (next < end && is_digit(*next))
        next++;
    *at = next;
    return (size_t)(next - start);
}

static inline bool take_text(const char **at, const char *end, const char *text) {
    size_t size = strlen(text);
    if ((size_t)(end - *at) < size || memcmp(*at, text, size) != 0)
        return false;
    *at += size;
    return true;
}

// An ordinary space is left out: "1 234" is as likely two numbers.
static inline char take_mark(const char **at, const char *end) {
    if (*at == end)
        return 0;
    if (**at == '.' || **at == ',')
        return *(*at)++;
    bool other = take_text(at, end, "\u00A0") || take_text(at, end, "\u202F") || take_text(at, end, "\u2009") ||
                 take_text(at, end, "'") || take_text(at, end, "’");
    return other ? ' ' : 0;
}

// True for a minus.
static inline bool take_sign(const char **at, const char *end) {
    if (*at == end)
        return false;
    if (take_text(at, end, MINUS_SIGN))
        return true;
    const char first = **at; // no branch on it, since signs come at random
    *at += (first == '-') | (first == '+');
    return first == '-';
}

static inline Digits take_mantissa(const char **at, const char *end) {
    Digits digits = {.regular = true};
    digits.digit_count = digits.first_run = take_digits(at, end);
    for (char mark; (mark = take_mark(at, end));) {
        if (digits.mark_count++ == 0)
            digits.first_mark = mark;
        else if (digits.last_mark != digits.first_mark || digits.last_run != GROUP_DIGITS)
            digits.regular = false;
        digits.last_mark = mark;
        digits.last_run = take_digits(at, end);
        digits.digit_count += digits.last_run;
    }
    return digits;
}

// Fortran writes its exponent with a D.
static inline bool is_exponent(const char *at, const char *end) {
    if (*at != 'e' && *at != 'E' && *at != 'D')
        return false;
    bool fortran = *at++ == 'D';
    const char *sign = at;
    take_sign(&at, end);
    return !(fortran && at == sign) && take_digits(&at, end) > 0 && at == end;
}

// Tells the form from the marks, and how many of the digits are decimals. `may_group` is whether the first digits
// could be a number's thousands.
static inline CellForm read_marks(const Digits *digits, bool may_group, CellStyle style, size_t *decimals) {
    *decimals = digits->last_run;
    if (digits->mark_count == 0)
        return FORM_WHOLE;
    bool is_point = digits->last_mark == '.', ends_in_group = may_group && digits->last_run == GROUP_DIGITS;
    CellForm decimal = is_point ? FORM_DECIMAL_POINT : FORM_DECIMAL_COMMA;
    if (digits->mark_count == 1 && digits->last_mark != ' ') {
        if (!ends_in_group)
            return !is_point && digits->last_run == 0 ? FORM_TEXT : decimal;
        if (style.grouping == digits->last_mark)
            *decimals = 0;
        return is_point ? FORM_POINT_EITHER : FORM_COMMA_EITHER;
    }
    bool only_groups = digits->last_mark == digits->first_mark;
    if (!may_group || !digits->regular || (only_groups ? !ends_in_group : digits->last_mark == ' '))
        return FORM_TEXT;
    if (only_groups)
        *decimals = 0;
    if (digits->first_mark == ' ')
        return only_groups ? FORM_WHOLE : decimal;
    return digits->first_mark == '.' ? FORM_GROUPING_POINTS : FORM_GROUPING_COMMAS;
}

// The digits with a point after the whole ones, and then the exponent as C writes it.
static double read_respelt(const char *at, const char *exponent, const char *end, size_t whole_digits) {
    char text[MAX_NUMBER_BYTES + sizeof "0."];
    text[0] = '0';
    size_t length = 1;
    for (; at < exponent; at++) {
        if (is_digit(*at) && length == whole_digits + 1)
            text[length++] = '.';
        if (is_digit(*at))
            text[length++] = *at;
    }
    if (at++ < end) {
        text[length++] = 'e';
        if (take_sign(&at, end))
            text[length++] = '-';
        while (at < end)
            text[length++] = *at++;
    }
    text[length] = '\0';
    double size;
    return digits_parse(text, length, &size) ? size : strtod(text, NULL); // which rounds what is out of range
}

Cell cell_parse_number(Bytes text, CellStyle style) {
    const char *at = text.data, *end = at + text.size;
    bool negative = take_sign(&at, end);
    const char *mantissa = at;
    Digits digits = take_mantissa(&at, end);
    if (digits.digit_count == 0 || text.size > MAX_NUMBER_BYTES || (at < end && !is_exponent(at, end)))
        return TEXT_CELL;
    bool may_group = at == end && digits.first_run > 0 && digits.first_run <= GROUP_DIGITS && *mantissa != '0';
    size_t decimals;
    CellForm form = read_marks(&digits, may_group, style, &decimals);
    if (form == FORM_TEXT)
        return TEXT_CELL;
    bool is_as_in_c = digits.mark_count == 0 || (digits.mark_count == 1 && digits.last_mark == '.' && decimals > 0);
    double size;
    if (!is_as_in_c || !digits_parse(mantissa, (size_t)(end - mantissa), &size))
        size = read_respelt(mantissa, at, end, digits.digit_count - decimals);
    return isinf(size) ? (Cell){FORM_INFINITE, .number = NAN} : (Cell){form, .number = size * (1 - 2 * negative)};
}
