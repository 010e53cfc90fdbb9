#include "api/formats/table/profile.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { PROBLEM_BYTES = 400, SERIAL_OF_1990 = 32874, SERIAL_OF_2070 = 62094 };

// The forms that bear on one of the two marks.
typedef struct {
    char mark;
    CellForm either, decimal, grouping;
} Mark;

static const Mark MARKS[2] = {{'.', FORM_POINT_EITHER, FORM_DECIMAL_POINT, FORM_GROUPING_POINTS},
                              {',', FORM_COMMA_EITHER, FORM_DECIMAL_COMMA, FORM_GROUPING_COMMAS}};

typedef enum { MARK_UNKNOWN, MARK_DECIMAL, MARK_GROUPING, MARK_DOUBTFUL } MarkRole;

void profile_reset(ColumnProfile *profile) {
    *profile = (ColumnProfile){.min = INFINITY,
                               .max = -INFINITY,
                               .earliest.number = INFINITY,
                               .latest.number = -INFINITY,
                               .style = profile->style};
}

static Example example_of(Bytes text, size_t line) {
    Example example = {line};
    text_format(example.text, sizeof example.text, "%.*s", (int)MIN(text.size, sizeof example.text), text.data);
    return example;
}

static bool is_example(const Example *example, Bytes text) {
    bool is_identical = text.size == strlen(example->text) && memcmp(text.data, example->text, text.size) == 0;
    return is_identical || strcmp(example_of(text, 0).text, example->text) == 0; // an example may be cut short
}

static void add_time(ColumnProfile *profile, Cell cell, Bytes text, size_t line) {
    if (cell_seconds_since(cell, profile->earliest) < 0)
        profile->earliest = cell;
    if (cell_seconds_since(cell, profile->latest) > 0)
        profile->latest = cell;
    if (cell.form == FORM_CLOCK && cell.number < profile->previous.number - 0.5 * SECONDS_PER_DAY &&
        !profile->past_midnight.line)
        profile->past_midnight = example_of(text, line);
    profile->previous = cell;
}

void profile_add(ColumnProfile *profile, Cell cell, Bytes text, size_t line) {
    if (profile->counts[cell.form]++ == 0)
        profile->first[cell.form] = example_of(text, line);
    if (cell.form == FORM_TEXT && !profile->texts_differ)
        profile->texts_differ = !is_example(&profile->first[FORM_TEXT], text);
    if (form_is_time(cell.form)) {
        add_time(profile, cell, text, line);
    } else { // NaN, from a cell without a number, changes neither
        profile->min = MIN(cell.number, profile->min);
        profile->max = MAX(cell.number, profile->max);
    }
}

static size_t count_forms(const ColumnProfile *profile, CellForm first, CellForm last) {
    size_t count = 0;
    for (size_t form = first; form <= last; form++)
        count += profile->counts[form];
    return count;
}

// What the unambiguous cells among `counts` say of a mark.
static MarkRole role_of(const size_t *counts, const Mark *mark, const Mark *other) {
    bool is_decimal = counts[mark->decimal] > 0 || counts[other->grouping] > 0, groups = counts[mark->grouping] > 0;
    if (is_decimal != groups)
        return is_decimal ? MARK_DECIMAL : MARK_GROUPING;
    return groups || counts[other->decimal] > 0 ? MARK_DOUBTFUL : MARK_UNKNOWN;
}

static MarkRole settle_mark(const ColumnProfile *profile, const size_t *table_counts, char delimiter, size_t index) {
    const Mark *mark = &MARKS[index], *other = &MARKS[1 - index];
    MarkRole role = role_of(profile->counts, mark, other);
    if (role != MARK_UNKNOWN)
        return role;
    // Where a table writes decimals both ways, its other columns say nothing about a comma.
    if (mark->mark == ',' && table_counts[FORM_DECIMAL_POINT] > 0 && table_counts[FORM_DECIMAL_COMMA] > 0)
        return MARK_DOUBTFUL;
    role = role_of(table_counts, mark, other);
    if (role != MARK_UNKNOWN)
        return role;
    // Semicolons go with decimal commas. Points are doubted there only beside whole numbers, as in 999 and 1.000.
    bool is_decimal = mark->mark == ',' ? delimiter == ';' : delimiter != ';' || profile->counts[FORM_WHOLE] == 0;
    return is_decimal && profile->counts[other->either] == 0 ? MARK_DECIMAL : MARK_DOUBTFUL;
}

static void settle_dates(ColumnProfile *profile) {
    bool day_first = profile->counts[FORM_DAY_FIRST] > 0, month_first = profile->counts[FORM_MONTH_FIRST] > 0;
    bool one_day = floor(profile->earliest.number / SECONDS_PER_DAY) == floor(profile->latest.number / SECONDS_PER_DAY);
    if (profile->counts[FORM_DATE_EITHER] == 0)
        return;
    profile->style.day_first = day_first;
    if (day_first == month_first && !one_day)
        profile->unsettled = FORM_DATE_EITHER;
}

bool profiles_settle(ColumnProfile *profiles, size_t count, char delimiter) {
    size_t table_counts[FORM_COUNT] = {0};
    for (size_t column = 0; column < count; column++)
        for (size_t form = 0; form < FORM_COUNT && profile_type(&profiles[column]) == HOLDS_NUMBERS; form++)
            table_counts[form] += profiles[column].counts[form];
    bool changed = false;
    for (ColumnProfile *profile = profiles; profile < profiles + count; profile++) {
        CellStyle before = profile->style;
        for (size_t i = 0; i < COUNT_OF(MARKS); i++) {
            if (profile->counts[MARKS[i].either] == 0)
                continue;
            MarkRole role = settle_mark(profile, table_counts, delimiter, i);
            if (role == MARK_GROUPING)
                profile->style.grouping = MARKS[i].mark;
            if (role == MARK_DOUBTFUL)
                profile->unsettled = MARKS[i].either;
        }
        settle_dates(profile);
        changed |= before.grouping != profile->style.grouping || before.day_first != profile->style.day_first;
    }
    return changed;
}

ColumnType profile_type(const ColumnProfile *profile) {
    size_t numbers = count_forms(profile, FORM_INFINITE, FORM_COMMA_EITHER);
    size_t times = count_forms(profile, FORM_CLOCK, FORM_DATE_EITHER);
    if (profile->counts[FORM_TEXT] > MAX(numbers, times))
        return HOLDS_TEXT;
    return times > numbers ? HOLDS_TIMES : numbers > 0 ? HOLDS_NUMBERS : HOLDS_NOTHING;
}

static const char *complaint_about(const ColumnProfile *profile, CellForm form) {
    bool holds_times = profile_type(profile) == HOLDS_TIMES;
    if (form == FORM_EMPTY || form == FORM_NO_VALUE)
        return NULL;
    if (holds_times && !form_is_time(form))
        return "is not a date or a clock time; write it like the others, or leave the cell empty";
    if (!holds_times && !form_is_number(form))
        return "is not a number; write the number alone, or leave the cell empty";
    if (form == FORM_INFINITE)
        return "is not a finite number; correct it, or leave the cell empty";
    if (form == profile->unsettled && holds_times)
        return "could have the day or the month first; write dates as 2024-01-31";
    if (form == profile->unsettled)
        return "could have decimals or thousands; save the file with one decimal mark, a point if possible, and no "
               "thousands separators";
    if (form == FORM_MONTH_FIRST && profile->counts[FORM_DAY_FIRST] > 0)
        return "has the month first, where other dates have the day first; write dates as 2024-01-31";
    if (holds_times && !form_is_date(form) && count_forms(profile, FORM_DATE, FORM_DATE_EITHER) > 0)
        return "has no date, where other times do; add the date";
    if (form == FORM_CLOCK_EITHER)
        return "could be hours and minutes, or minutes and seconds; write it as h:mm:ss";
    return NULL;
}

static json_t *describe_problem(const Example *example, const char *complaint) {
    char text[PROBLEM_BYTES];
    text_format(text, sizeof text, "line %zu: \"%s\" %s", example->line, example->text, complaint);
    return json_string(text);
}

// A date cell that has lost its format in a spreadsheet is saved as days since 1900.
static bool holds_serial_dates(const ColumnProfile *profile, const char *name) {
    bool named_date =
        strncasecmp(name, "date", strlen("date")) == 0 || strncasecmp(name, "datum", strlen("datum")) == 0;
    return named_date && profile_type(profile) == HOLDS_NUMBERS && profile->min >= SERIAL_OF_1990 &&
           profile->max < SERIAL_OF_2070;
}

// What stops the column being read as numbers or times: the first in the file, or JSON's null.
static json_t *value_problem(const ColumnProfile *profile, const char *name) {
    const Example *first = NULL;
    const char *first_complaint = NULL;
    for (CellForm form = 0; form < FORM_COUNT; form++) {
        const char *complaint = profile->counts[form] > 0 ? complaint_about(profile, form) : NULL;
        if (complaint && (!first || profile->first[form].line < first->line)) {
            first = &profile->first[form];
            first_complaint = complaint;
        }
    }
    if (first)
        return describe_problem(first, first_complaint);
    if (holds_serial_dates(profile, name))
        return json_sprintf("from %.0f on, its values look like a spreadsheet's day numbers; format the cells as dates "
                            "and times, or rename the column to measure time in days",
                            profile->min);
    if (profile->past_midnight.line && profile->latest.number < SECONDS_PER_DAY)
        return describe_problem(&profile->past_midnight, "may be on the next day; put a date before each time");
    return json_null();
}

static json_t *label_problem(const ColumnProfile *profile) {
    if (profile->spilled_line)
        return json_sprintf("line %zu: the text runs on into further cells; put it in quotes", profile->spilled_line);
    if (form_is_number(profile->unsettled) && profile_type(profile) == HOLDS_NUMBERS)
        return describe_problem(&profile->first[profile->unsettled], complaint_about(profile, profile->unsettled));
    return json_null();
}

static bool set_unless_null(json_t *object, const char *key, json_t *value) {
    return json_is_null(value) || json_object_set_new(object, key, value) == 0;
}

// Null for anything but dates.
static json_t *earliest_date(const ColumnProfile *profile) {
    if (profile_type(profile) != HOLDS_TIMES || !form_is_date(profile->earliest.form))
        return json_null();
    struct tm date;
    char text[64];
    if (!date_of(profile->earliest.number, &date) || !strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &date))
        return json_null();
    return json_sprintf(profile->earliest.nanoseconds ? "%s.%09dZ" : "%sZ", text, profile->earliest.nanoseconds);
}

json_t *profile_details(const ColumnProfile *profile, const char *name, size_t rows) {
    static const char *const TYPE_NAMES[] = {"empty", "number", "time", "text"};
    ColumnType type = profile_type(profile);
    size_t present = count_forms(profile, type == HOLDS_TEXT ? FORM_NO_VALUE : FORM_TEXT, FORM_DATE_EITHER);
    double min = type == HOLDS_TIMES ? 0 : type == HOLDS_NUMBERS ? profile->min : NAN;
    double max = type == HOLDS_TIMES     ? cell_seconds_since(profile->latest, profile->earliest)
                 : type == HOLDS_NUMBERS ? profile->max
                                         : NAN;
    json_t *details = json_pack("{s:s,s:I}", "type", TYPE_NAMES[type], "missing", (json_int_t)(rows - present));
    if (details && set_unless_null(details, "min", json_finite(min)) &&
        set_unless_null(details, "max", json_finite(max)) &&
        set_unless_null(details, "origin", earliest_date(profile)) &&
        set_unless_null(details, "problem", value_problem(profile, name)) &&
        set_unless_null(details, "label_problem", label_problem(profile)))
        return details;
    json_decref(details);
    return NULL;
}
