#include "api/pinn/columns.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "api/pinn/context.h"
#include "api/spec/json.h"
#include "core/base/text.h"

static bool is_archive(const json_t *summary) {
    return !dataset_is_table(summary);
}

// Whether a title is this name, alone or before a unit, as in "x (m)", "x [m]" and "x / m".
static bool is_titled(const char *title, const char *name) {
    size_t length = strlen(name);
    if (strncasecmp(title, name, length) != 0 || (strcmp(name, "t") == 0 && *title == 'T')) // T is a temperature
        return false;
    char next = title[length + strspn(title + length, " ")];
    return next == '\0' || strchr("([/", next);
}

// The one title that fits `name`, or NULL.
static const char *find_title(const json_t *summary, const char *name) {
    if (is_archive(summary))
        return json_object_get(json_object_get(summary, "arrays"), name) ? name : NULL;
    const char *found = NULL;
    size_t index, matches = 0;
    json_t *title;
    json_array_foreach(json_object_get(summary, "columns"), index, title) {
        if (is_titled(json_string_value(title), name)) {
            found = json_string_value(title);
            matches++;
        }
    }
    return matches == 1 ? found : NULL;
}

static void pick_by_title(json_t *columns, const char *name, const char *title) {
    if (title && !json_object_get(columns, name))
        json_object_set_new(columns, name, json_string(title));
}

static bool has_series(const json_t *columns) {
    return json_object_size(columns) > (json_object_get(columns, "t") ? 1U : 0U);
}

// A new selector for a column: its title, which then labels plots, or its position if the title is not its alone.
static json_t *selector_of(const json_t *summary, size_t index) {
    json_t *title = json_array_get(json_object_get(summary, "columns"), index);
    return find_title(summary, json_string_value(title)) ? json_copy(title) : json_integer((json_int_t)index + 1);
}

// A table of two columns can only mean time and the one state, and time comes first unless a title says otherwise.
static void pick_pair(json_t *columns, const char *state, const json_t *summary) {
    if (!json_object_get(columns, "t"))
        json_object_set_new(columns, "t", selector_of(summary, 0));
    ColumnFacts time;
    if (!has_series(columns) &&
        dataset_column(summary, json_object_get(columns, "t"), COLUMN_TIMES, &time, &(Error){0}))
        json_object_set_new(columns, state, selector_of(summary, 1 - time.index));
}

static bool refuse_columns(const PinnProblem *problem, const json_t *summary, const char *lacking, Error *error) {
    Buffer titles = {0};
    const char *name;
    json_t *array;
    json_object_foreach(json_object_get(summary, "arrays"), name, array)
        buffer_printf(&titles, "%s\"%s\"", titles.size ? ", " : "", name);
    if (!is_archive(summary))
        json_write(&titles, json_object_get(summary, "columns"));
    (void)FAIL_FIELD(error, "/data/columns",
                     "say which column holds %s, by name or position, as in \"columns\": {\"t\": 1, \"%s\": 2}; the "
                     "dataset has %.500s",
                     lacking, problem->states[0].name, titles.data ? titles.data : "none");
    buffer_free(&titles);
    return false;
}

bool pinn_columns_fill(const PinnProblem *problem, json_t *data, const json_t *summary, Error *error) {
    if (!json_object_get(data, "columns") && json_object_set_new(data, "columns", json_object()) != 0)
        return FAIL_NO_MEMORY(error);
    json_t *columns = json_object_get(data, "columns");
    pick_by_title(columns, "t", find_title(summary, "t"));
    pick_by_title(columns, "t", find_title(summary, "time"));
    bool by_name = !has_series(columns);
    for (int i = 0; by_name && i < problem->state_count * PINN_ORDERS; i++) {
        PinnName name = pinn_series_name(problem, i / PINN_ORDERS, i % PINN_ORDERS);
        pick_by_title(columns, name.text, find_title(summary, name.text));
    }
    if (problem->state_count == 1 && json_array_size(json_object_get(summary, "columns")) == 2)
        pick_pair(columns, problem->states[0].name, summary);
    if (!json_object_get(columns, "t"))
        return refuse_columns(problem, summary, "the time t", error);
    return has_series(columns) || refuse_columns(problem, summary, "a state", error);
}

static bool array_facts(const json_t *summary, const json_t *selector, PinnColumn *column, Error *error) {
    if (!json_is_string(selector))
        return FAIL(error, ERROR_INVALID, "the arrays of an .npz are picked by name, not by position");
    json_t *arrays = json_object_get(summary, "arrays"), *array;
    const json_t *shape = json_object_get(json_object_get(arrays, json_string_value(selector)), "shape");
    NearestWord nearest = {.word = json_string_value(selector)};
    const char *name;
    json_object_foreach(arrays, name, array) nearest_word_offer(&nearest, name);
    if (!shape)
        return FAIL(error, ERROR_INVALID, "the dataset has no array \"%.80s\"; did you mean \"%.80s\"?", nearest.word,
                    nearest.best ? nearest.best : "");
    size_t rank = json_array_size(shape);
    if (rank != 1 && (rank != 2 || json_integer_value(json_array_get(shape, 1)) != 1))
        return FAIL(error, ERROR_INVALID, "array \"%.80s\" must have one value a row, with a shape such as (100,)",
                    nearest.word);
    *column = (PinnColumn){(size_t)json_integer_value(json_array_get(shape, 0)), 0, NAN, NAN};
    return true;
}

static bool table_facts(const json_t *columns, const char *name, const json_t *summary, PinnColumn *column,
                        Error *error) {
    ColumnFacts time, facts;
    bool is_time = strcmp(name, "t") == 0;
    if (!dataset_column(summary, json_object_get(columns, "t"), COLUMN_TIMES, &time, error) ||
        !dataset_column(summary, json_object_get(columns, name), is_time ? COLUMN_TIMES : COLUMN_NUMBERS, &facts,
                        error))
        return false;
    if (!is_time && facts.index == time.index)
        return FAIL(error, ERROR_INVALID, "%s and t are both column \"%.80s\"; positions count from 1", name,
                    time.name);
    *column = (PinnColumn){(size_t)json_number_at(summary, "rows", 0), facts.missing, facts.min, facts.max};
    return true;
}

bool pinn_column_facts(const json_t *data, const char *name, const json_t *summary, PinnColumn *column, Error *error) {
    const json_t *columns = json_object_get(data, "columns");
    return (is_archive(summary) ? array_facts(summary, json_object_get(columns, name), column, error)
                                : table_facts(columns, name, summary, column, error)) ||
           FAIL_AT(error, "/data/columns/%s", name);
}
