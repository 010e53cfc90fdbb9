// Picking a column from a table's summary.
#include <math.h>
#include <string.h>
#include <strings.h>

#include "api/formats/dataset.h"
#include "api/formats/unicode.h"
#include "api/spec/json.h"
#include "core/base/text.h"

enum { NAMES_LISTED = 12, LIST_BYTES = 400 };

const Option COLUMN_SELECTOR_FORMS[] = {
    {NULL, OPTION_STRING, "A column's name, ignoring case and surrounding spaces.", .min = 1, .max = 400},
    {NULL, OPTION_INTEGER, "A column's position, from 1.", .min = 1, .max = 1e6},
    {0}};

const Option COLUMN_SELECTOR = {NULL, OPTION_EITHER, "A column, by name or by position from 1.",
                                .members = COLUMN_SELECTOR_FORMS};

// From the surest to the loosest. Exact case comes first, since a table may have both t and T.
typedef enum { MATCH_EXACT, MATCH_ANY_CASE, MATCH_OTHER_NAME_EXACT, MATCH_OTHER_NAME, MATCH_NONE } Match;

static const char *column_name(const json_t *summary, size_t index) {
    return json_string_value(json_array_get(json_object_get(summary, "columns"), index));
}

static const json_t *column_details(const json_t *summary, size_t index) {
    return json_array_get(json_object_get(summary, "column_details"), index);
}

static Match match_name(const char *name, const char *wanted) {
    if (!unicode_same(name, wanted, unicode_fold))
        return MATCH_NONE;
    return unicode_same(name, wanted, unicode_normalize) ? MATCH_EXACT : MATCH_ANY_CASE;
}

static Match match_column(const json_t *summary, size_t index, const char *wanted, bool only_same_bytes) {
    const char *name = column_name(summary, index);
    if (only_same_bytes)
        return strcmp(name, wanted) == 0 ? MATCH_EXACT : MATCH_NONE;
    Match match = match_name(name, wanted);
    const json_t *others = json_object_get(column_details(summary, index), "other_names");
    for (size_t i = 0; match == MATCH_NONE && i < json_array_size(others); i++) {
        Match other = match_name(json_string_value(json_array_get(others, i)), wanted);
        match = other == MATCH_EXACT ? MATCH_OTHER_NAME_EXACT : other == MATCH_ANY_CASE ? MATCH_OTHER_NAME : MATCH_NONE;
    }
    return match;
}

// Finds the first two columns of the best match; `found[1]` is `count` when there is only one.
static Match find_matches(const json_t *summary, size_t count, const char *wanted, bool only_same_bytes,
                          size_t found[2]) {
    Match best = MATCH_NONE;
    found[0] = found[1] = count;
    for (size_t index = 0; index < count; index++) {
        Match match = match_column(summary, index, wanted, only_same_bytes);
        if (match < best) {
            best = match;
            found[0] = index;
            found[1] = count;
        } else if (match == best && found[1] == count) {
            found[1] = index;
        }
    }
    return best;
}

static bool refuse_name(const json_t *summary, size_t count, const char *wanted, Error *error) {
    NearestWord nearest = {.word = wanted};
    const char *containing = NULL; // "Time" for "Time (s)" is many edits, but the likeliest slip
    char list[LIST_BYTES] = "";
    bool unnamed = true;
    for (size_t index = 0; index < count; index++) {
        const char *name = column_name(summary, index);
        nearest_word_offer(&nearest, name);
        unnamed &= text_starts_with(name, "column ");
        if (!containing && strncasecmp(name, wanted, strlen(wanted)) == 0)
            containing = name;
        size_t used = strlen(list);
        if (index < NAMES_LISTED)
            text_format(list + used, sizeof list - used, "%s\"%.60s\"", index > 0 ? ", " : "", name);
    }
    if (unnamed)
        return FAIL(error, ERROR_INVALID,
                    "there is no column \"%.80s\": the file has no header with a name for each column, so pick one by "
                    "its position, a number from 1 to %zu",
                    wanted, count);
    return FAIL(error, ERROR_INVALID, "there is no column \"%.80s\"; did you mean \"%.80s\"? The columns are %s%s",
                wanted, containing ? containing : nearest.best, list, count > NAMES_LISTED ? ", …" : "");
}

static bool find_column(const json_t *summary, const json_t *selector, size_t *index, Error *error) {
    size_t count = json_array_size(json_object_get(summary, "columns"));
    if (count == 0)
        return FAIL(error, ERROR_INVALID, "the dataset is an .npz archive, which has arrays and no columns");
    if (!json_is_string(selector)) {
        double position = json_number_value(selector);
        if (position < 1 || position > (double)count)
            return FAIL(error, ERROR_INVALID, "there is no column %.0f: positions run from 1 to %zu", position, count);
        *index = (size_t)position - 1;
        return true;
    }
    const char *given = json_string_value(selector);
    char wanted[LIST_BYTES];
    text_format(wanted, sizeof wanted, "%s", given + strspn(given, " \t"));
    for (size_t length = strlen(wanted); length > 0 && strchr(" \t", wanted[length - 1]);)
        wanted[--length] = '\0';
    size_t found[2];
    if (find_matches(summary, count, wanted, true, found) == MATCH_NONE &&
        find_matches(summary, count, wanted, false, found) == MATCH_NONE)
        return refuse_name(summary, count, wanted, error);
    *index = found[0];
    return found[1] == count ||
           FAIL(error, ERROR_INVALID, "\"%.80s\" is ambiguous: it names columns %zu and %zu; pick one by its position",
                wanted, found[0] + 1, found[1] + 1);
}

bool dataset_column(const json_t *summary, const json_t *selector, ColumnUse use, ColumnFacts *facts, Error *error) {
    size_t index;
    if (!find_column(summary, selector, &index, error))
        return false;
    const json_t *details = column_details(summary, index);
    const char *name = column_name(summary, index);
    const char *problem =
        json_string_value(json_object_get(details, use == COLUMN_LABELS ? "label_problem" : "problem"));
    if (problem)
        return FAIL(error, ERROR_INVALID, "column \"%.80s\", %s", name, problem);
    if (json_equals_at(details, "type", "empty"))
        return FAIL(error, ERROR_INVALID, "column \"%.80s\" has no values", name);
    if (use == COLUMN_NUMBERS && json_equals_at(details, "type", "time"))
        return FAIL(error, ERROR_INVALID, "column \"%.80s\" holds dates or clock times, so it can only be the time",
                    name);
    *facts = (ColumnFacts){index, name, (size_t)json_number_at(details, "missing", 0),
                           json_number_at(details, "min", NAN), json_number_at(details, "max", NAN)};
    return true;
}
