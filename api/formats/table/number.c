// Decimal numbers with either decimal mark and with separated thousands, rounded exactly as strtod rounds them.
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/table/cell.h"
#include "core/base/numbers.h"

enum {
    MAX_NUMBER_BYTES = 400, // 1e308 written out in full
    MAX_EXPONENT = 100000,
    WORD_DIGITS = 19, // always fit in 64 bits
    GROUP_DIGITS = 3,
    EXACT_DOUBLE_POWER = 22,
    EXACT_LONG_POWER = 27,
};

static const char MINUS_SIGN[] = "−";

// The digits of a number and what lies between them, before any exponent.
typedef struct {
    uint64_t value; // of all the digits; wraps when there are too many
    size_t digit_count;
    size_t first_run, last_run; // digits before the first mark and after the last
    size_t mark_count;
    char first_mark, last_mark; // '.', ',', or ' ' for any other separator of thousands
    bool regular;               // all marks but the last are the same, each with three digits after it
} Digits;

static inline size_t take_digits(const char **at, const char *end, uint64_t *value) {
    const char *start = *at, *next = start;
    uint64_t sum = *value;
    while (next < end && is_digit(*next))
        sum = sum * 10 + (uint64_t)(*next++ - '0');
    *value = sum;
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
    return !take_text(at, end, "+") && (take_text(at, end, "-") || take_text(at, end, MINUS_SIGN));
}

static inline Digits take_mantissa(const char **at, const char *end) {
    Digits digits = {.regular = true};
    digits.digit_count = digits.first_run = take_digits(at, end, &digits.value);
    for (char mark; (mark = take_mark(at, end));) {
        if (digits.mark_count++ == 0)
            digits.first_mark = mark;
        else if (digits.last_mark != digits.first_mark || digits.last_run != GROUP_DIGITS)
            digits.regular = false;
        digits.last_mark = mark;
        digits.last_run = take_digits(at, end, &digits.value);
        digits.digit_count += digits.last_run;
    }
    return digits;
}

// Fortran writes its exponent with a D.
static inline bool take_exponent(const char *at, const char *end, int *exponent) {
    if (*at != 'e' && *at != 'E' && *at != 'D')
        return false;
    bool fortran = *at++ == 'D';
    const char *sign = at;
    bool negative = take_sign(&at, end);
    if (at == end || (fortran && at == sign))
        return false;
    int size = 0;
    for (; at < end && is_digit(*at); at++)
        size = MIN(size * 10 + (*at - '0'), MAX_EXPONENT);
    *exponent = negative ? -size : size;
    return at == end;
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

// One operation on exact operands is rounded correctly (Clinger, 1990). In extended precision there is a second
// rounding, which can only go wrong from exactly half way between two doubles.
static inline bool scale_quickly(uint64_t value, int exponent, double *result) {
    static const long double POWERS[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
                                         1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
                                         1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    if (abs(exponent) > EXACT_LONG_POWER)
        return false;
    long double power = POWERS[abs(exponent)];
    if (value <= (uint64_t)1 << DBL_MANT_DIG && abs(exponent) <= EXACT_DOUBLE_POWER) {
        *result = exponent < 0 ? (double)value / (double)power : (double)value * (double)power;
        return true;
    }
    long double wide = exponent < 0 ? (long double)value / power : (long double)value * power;
    *result = (double)wide;
    long double mirrored = wide + (wide - *result);
    return LDBL_MANT_DIG >= 64 && (wide == *result || mirrored != (double)mirrored);
}

static double scale_exactly(const char *mantissa, const char *end, int exponent) {
    char text[MAX_NUMBER_BYTES + sizeof "e-1000000"];
    size_t length = 0;
    for (; mantissa < end; mantissa++)
        if (is_digit(*mantissa))
            text[length++] = *mantissa;
    snprintf(text + length, sizeof text - length, "e%d", exponent);
    return strtod(text, NULL);
}

static bool fits_word(const Digits *digits, const char *mantissa, const char *end) {
    size_t significant = digits->digit_count;
    for (; significant > WORD_DIGITS && mantissa < end && (*mantissa == '0' || !is_digit(*mantissa)); mantissa++)
        significant -= *mantissa == '0';
    return significant <= WORD_DIGITS;
}

bool cell_parse_number(Bytes text, CellStyle style, Cell *cell) {
    const char *at = text.data, *end = at + text.size;
    bool negative = take_sign(&at, end);
    const char *mantissa = at;
    Digits digits = take_mantissa(&at, end);
    int exponent = 0;
    if (digits.digit_count == 0 || text.size > MAX_NUMBER_BYTES || (at < end && !take_exponent(at, end, &exponent)))
        return false;
    bool may_group = at == end && digits.first_run > 0 && digits.first_run <= GROUP_DIGITS && *mantissa != '0';
    size_t decimals;
    CellForm form = read_marks(&digits, may_group, style, &decimals);
    if (form == FORM_TEXT)
        return false;
    exponent -= (int)decimals;
    double size;
    if (!fits_word(&digits, mantissa, at) || !scale_quickly(digits.value, exponent, &size))
        size = scale_exactly(mantissa, at, exponent);
    *cell = isinf(size) ? (Cell){FORM_INFINITE, .number = NAN} : (Cell){form, .number = negative ? -size : size};
    return true;
}
