// Dates and clock times. A date without a zone is taken as written, with no daylight saving.
#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "api/formats/table/cell.h"

enum { MONTHS = 12, MONTH_ABBREVIATION = 3, FIRST_SHORT_YEAR = 69, MAX_HOUR_DIGITS = 6, CASE_BIT = 'a' - 'A' };

typedef struct {
    const char *at, *end;
} Scanner;

typedef struct {
    int year, month, day;
    CellForm form;
} Date;

static bool take_any(Scanner *scanner, const char *characters) {
    for (; scanner->at < scanner->end && *characters; characters++)
        if (*scanner->at == *characters)
            return scanner->at++, true;
    return false;
}

static bool take_word(Scanner *scanner, const char *word, size_t length) {
    if ((size_t)(scanner->end - scanner->at) < length || (*scanner->at | CASE_BIT) != (*word | CASE_BIT) ||
        strncasecmp(scanner->at, word, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

// Newer systems put a narrow no-break space before AM and PM.
static void skip_spaces(Scanner *scanner) {
    while (scanner->at < scanner->end && (take_any(scanner, " ") || take_word(scanner, "\u202F", strlen("\u202F")))) {
    }
}

// Returns how many digits there were.
static int take_integer(Scanner *scanner, int most_digits, int *value) {
    int count = 0;
    for (*value = 0; count < most_digits && scanner->at < scanner->end && is_digit(*scanner->at); count++)
        *value = *value * 10 + (*scanner->at++ - '0');
    return count;
}

static bool take_month_name(Scanner *scanner, int *month) {
    static const char *const NAMES[MONTHS] = {"january", "february", "march",     "april",   "may",      "june",
                                              "july",    "august",   "september", "october", "november", "december"};
    if (scanner->end - scanner->at < MONTH_ABBREVIATION || is_digit(*scanner->at))
        return false;
    for (*month = 1; *month <= MONTHS; ++*month) {
        const char *name = NAMES[*month - 1];
        if ((*scanner->at | CASE_BIT) == *name &&
            (take_word(scanner, name, strlen(name)) || take_word(scanner, name, MONTH_ABBREVIATION)))
            return true;
    }
    return false;
}

static bool take_year(Scanner *scanner, int *year) {
    int digits = take_integer(scanner, 4, year);
    if (digits == 2)
        *year += *year < FIRST_SHORT_YEAR ? 2000 : 1900;
    return digits == 2 || digits == 4;
}

// Settles a date whose first two numbers were read as day and month.
static void order_day_and_month(Date *date, CellStyle style) {
    if (date->day == date->month)
        return;
    date->form = date->day > MONTHS ? FORM_DAY_FIRST : date->month > MONTHS ? FORM_MONTH_FIRST : FORM_DATE_EITHER;
    if (date->form == FORM_MONTH_FIRST || (date->form == FORM_DATE_EITHER && !style.day_first))
        *date = (Date){date->year, date->day, date->month, date->form};
}

static bool take_date(Scanner *scanner, CellStyle style, Date *date) {
    *date = (Date){.form = FORM_DATE};
    take_word(scanner, "A.D. ", strlen("A.D. ")); // as JPL Horizons writes
    if (take_month_name(scanner, &date->month)) { // Jan 31, 2024
        if (!take_any(scanner, " -") || !take_integer(scanner, 2, &date->day) || !take_any(scanner, ", -"))
            return false;
        skip_spaces(scanner);
        return take_year(scanner, &date->year);
    }
    int first, first_digits = take_integer(scanner, 4, &first);
    if (first_digits == 0 || first_digits == 3 || !take_any(scanner, "-/. "))
        return false;
    const char separator[] = {scanner->at[-1], '\0'};
    bool named = take_month_name(scanner, &date->month);
    if ((!named && (*separator == ' ' || !take_integer(scanner, 2, &date->month))) || !take_any(scanner, separator))
        return false;
    if (first_digits == 4) {
        date->year = first;
        return take_integer(scanner, 2, &date->day) > 0;
    }
    date->day = first;
    if (!named && *separator != '.') // with points, the day always comes first
        order_day_and_month(date, style);
    return take_year(scanner, &date->year);
}

// False for a day that the calendar lacks, which timegm moves into the next month.
static bool seconds_since_1970(const Date *date, double *seconds) {
    struct tm day = {.tm_year = date->year - 1900, .tm_mon = date->month - 1, .tm_mday = date->day};
    *seconds = (double)timegm(&day);
    return date->year > 0 && day.tm_mon == date->month - 1 && day.tm_mday == date->day;
}

static bool take_fraction(Scanner *scanner, int *nanoseconds) {
    if (!take_any(scanner, ".,"))
        return false;
    for (int place = 100000000; scanner->at < scanner->end && is_digit(*scanner->at); place /= 10)
        *nanoseconds += place * (*scanner->at++ - '0');
    return true;
}

static bool take_clock(Scanner *scanner, Cell *clock) {
    *clock = (Cell){FORM_CLOCK};
    int hours, minutes, seconds = 0;
    if (!take_integer(scanner, MAX_HOUR_DIGITS, &hours) || !take_any(scanner, ":") ||
        !take_integer(scanner, 2, &minutes) || minutes >= 60)
        return false;
    bool has_seconds = take_any(scanner, ":");
    if (has_seconds && (!take_integer(scanner, 2, &seconds) || seconds > 60))
        return false;
    if (take_fraction(scanner, &clock->nanoseconds) && !has_seconds) { // minutes and seconds, as a stopwatch shows
        clock->number = 60.0 * hours + minutes;
        return true;
    }
    skip_spaces(scanner);
    bool afternoon = take_word(scanner, "pm", 2);
    if (afternoon || take_word(scanner, "am", 2)) {
        if (hours > 12)
            return false;
        hours = hours % 12 + (afternoon ? 12 : 0);
    } else if (!has_seconds) {
        clock->form = FORM_CLOCK_EITHER;
    }
    clock->number = 3600.0 * hours + 60 * minutes + seconds;
    return true;
}

// Seconds ahead of UTC. Whatever is not a zone is left for the caller to refuse.
static int take_zone(Scanner *scanner) {
    skip_spaces(scanner);
    if (!take_any(scanner, "Z") && !take_word(scanner, "UTC", 3))
        take_word(scanner, "GMT", 3);
    Scanner offset = *scanner;
    int hours, minutes;
    if (!take_any(&offset, "+-") || !take_integer(&offset, 2, &hours))
        return 0;
    take_any(&offset, ":");
    take_integer(&offset, 2, &minutes);
    int sign = *scanner->at == '-' ? -1 : 1;
    *scanner = offset;
    return sign * (3600 * hours + 60 * minutes);
}

Cell cell_parse_time(Bytes text, CellStyle style) {
    Scanner scanner = {text.data, text.data + text.size};
    Cell cell;
    if (take_clock(&scanner, &cell))
        return scanner.at == scanner.end ? cell : TEXT_CELL;
    scanner.at = text.data;
    Date date;
    double midnight;
    if (!take_date(&scanner, style, &date) || !seconds_since_1970(&date, &midnight))
        return TEXT_CELL;
    cell = (Cell){0};
    if (take_any(&scanner, "T ,_")) {
        skip_spaces(&scanner);
        if (!take_clock(&scanner, &cell))
            return TEXT_CELL;
        cell.number -= take_zone(&scanner);
    }
    return scanner.at == scanner.end ? (Cell){date.form, cell.nanoseconds, midnight + cell.number} : TEXT_CELL;
}

void write_clock(Buffer *out, double seconds, int nanoseconds) {
    buffer_printf(out, "%02.0f:%02.0f:%02.0f", floor(seconds / 3600), fmod(floor(seconds / 60), 60), fmod(seconds, 60));
    int digits = 9;
    for (; digits > 0 && nanoseconds % 1000 == 0; digits -= 3)
        nanoseconds /= 1000;
    if (digits > 0)
        buffer_printf(out, ".%0*d", digits, nanoseconds);
}

bool date_of(double seconds, struct tm *date) {
    const double farthest = 1e15; // within a time_t
    *date = (struct tm){0};
    return gmtime_r(&(time_t){(time_t)fmax(fmin(seconds, farthest), -farthest)}, date) && fabs(seconds) <= farthest;
}

void write_date(Buffer *out, double seconds, int nanoseconds, bool with_clock) {
    struct tm date;
    date_of(nanoseconds < 0 ? seconds - 1 : seconds, &date);
    buffer_printf(out, "%04d-%02d-%02d%s", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday, with_clock ? " " : "");
    if (with_clock)
        write_clock(out, 3600.0 * date.tm_hour + 60 * date.tm_min + date.tm_sec,
                    nanoseconds < 0 ? nanoseconds + 1000000000 : nanoseconds);
}
