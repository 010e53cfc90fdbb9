#include "api/pinn/columns.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "api/pinn/names.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

bool pinn_is_series_key(const char *key) {
    static const char *const OTHERS[] = {"t", "dt", "run", "sigma", "noise", "dataset", "columns"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (strcmp(key, OTHERS[i]) == 0)
            return false;
    return true;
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
    if (!dataset_is_table(summary))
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

// A new selector for a column: its title, which then labels plots, or its position if the title is not its alone.
static json_t *selector_of(const json_t *summary, size_t index) {
    json_t *title = json_array_get(json_object_get(summary, "columns"), index);
    return find_title(summary, json_string_value(title)) ? json_copy(title) : json_integer((json_int_t)index + 1);
}

static bool has_measurements(const PinnProblem *problem, json_t *columns) {
    const char *key;
    json_t *selector;
    json_object_foreach(columns, key, selector) {
        if (pinn_is_series_key(key) && pinn_problem_find_input(problem, key) == PINN_NONE)
            return true;
    }
    return false;
}

static bool is_picked(const json_t *summary, json_t *columns, const json_t *selector) {
    ColumnFacts wanted, picked;
    const char *key;
    json_t *other;
    if (!dataset_column(summary, selector, COLUMN_TIMES, &wanted, &(Error){0}))
        return false;
    json_object_foreach(columns, key, other) {
        if (dataset_column(summary, other, COLUMN_TIMES, &picked, &(Error){0}) && picked.index == wanted.index)
            return true;
    }
    return false;
}

// Takes over `selector`, which may be NULL.
static void pick_if_free(const json_t *summary, json_t *columns, const char *name, json_t *selector) {
    if (selector && !json_object_get(columns, name) && !is_picked(summary, columns, selector))
        json_object_set(columns, name, selector);
    json_decref(selector);
}

static void pick_by_names(const PinnProblem *problem, const json_t *summary, json_t *columns) {
    for (int state = 0; state < problem->state_count; state++)
        for (int order = 0; order <= MAX(problem->states[state].order, 2); order++) {
            PinnName name = pinn_series_name(problem, state, order);
            pick_by_title(columns, name.text, find_title(summary, name.text));
        }
    for (int i = 0; i < problem->definition_count; i++)
        if (!problem->definitions[i].is_derived)
            pick_by_title(columns, problem->definitions[i].name, find_title(summary, problem->definitions[i].name));
}

// One state's time and values may have any titles: the summary may be sure of them, or no other column be left.
static void pick_unnamed(const PinnProblem *problem, const json_t *summary, bool needs_time, bool needs_series,
                         json_t *columns) {
    size_t width = json_array_size(json_object_get(summary, "columns"));
    bool no_others = problem->state_count == 1 && width == (size_t)needs_time + problem->input_count + 1;
    if (needs_time)
        pick_if_free(summary, columns, "t", json_copy(dataset_guess(summary, "time")));
    if (needs_time && no_others)
        pick_if_free(summary, columns, "t", selector_of(summary, 0));
    if (!needs_series || problem->state_count > 1 || has_measurements(problem, columns))
        return;
    const char *state = problem->states[0].name;
    for (int i = 0; i < problem->input_count; i++)
        if (!json_object_get(columns, problem->source.inputs[i].name))
            return;
    pick_if_free(summary, columns, state, json_copy(json_array_get(dataset_guess(summary, "series"), 0)));
    for (size_t i = 0; no_others && i < width; i++)
        pick_if_free(summary, columns, state, selector_of(summary, i));
}

static bool refuse_columns(const json_t *summary, const char *lacking, const char *example, Error *error) {
    Buffer titles = {0};
    const char *name;
    json_t *array;
    if (dataset_is_table(summary))
        json_write(&titles, json_object_get(summary, "columns"));
    else
        json_object_foreach(json_object_get(summary, "arrays"), name, array)
            buffer_printf(&titles, "%s\"%s\"", titles.size ? ", " : "", name);
    (void)FAIL_FIELD(error, "/data/columns",
                     "say which column holds %s, by name or position, as in \"columns\": {\"t\": 1, \"%s\": 2}; the "
                     "dataset has %.500s",
                     lacking, example, titles.data ? titles.data : "none");
    buffer_free(&titles);
    return false;
}

bool pinn_columns_fill(const PinnProblem *problem, const json_t *summary, bool needs_time, json_t *columns,
                       Error *error) {
    const char *state = problem->states[0].name;
    // Inputs that were named alone are meant alone, if the job or this run of it can be a simulation.
    bool is_open = !has_measurements(problem, columns);
    bool is_fit = problem->unknown_count > 0 || pinn_problem_has_blank(problem);
    for (int i = 0; (!is_fit || problem->run_count > 1) && i < problem->input_count; i++)
        is_open &= !json_object_get(columns, problem->source.inputs[i].name);
    if (json_object_size(columns) == 0 && problem->source.run_count == 0)
        pick_if_free(summary, columns, "run", json_copy(dataset_guess(summary, "scene")));
    if (needs_time) {
        pick_by_title(columns, "t", find_title(summary, "t"));
        pick_by_title(columns, "t", find_title(summary, "time"));
    }
    for (int i = 0; i < problem->input_count; i++)
        pick_by_title(columns, problem->source.inputs[i].name, find_title(summary, problem->source.inputs[i].name));
    if (is_open)
        pick_by_names(problem, summary, columns);
    pick_unnamed(problem, summary, needs_time, is_open, columns);
    if (needs_time && !json_object_get(columns, "t"))
        return refuse_columns(summary, "the time t (or give data.dt)", state, error);
    for (int i = 0; i < problem->input_count; i++) {
        PinnName input = pinn_name("the input %s", problem->source.inputs[i].name);
        if (!json_object_get(columns, problem->source.inputs[i].name))
            return refuse_columns(summary, input.text, problem->source.inputs[i].name, error);
    }
    bool simulates = problem->input_count > 0 && (!is_open || !is_fit);
    return simulates || has_measurements(problem, columns) || refuse_columns(summary, "a state", state, error);
}

static bool array_facts(const json_t *summary, const json_t *selector, ColumnFacts *facts, size_t *rows, Error *error) {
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
    *facts = (ColumnFacts){.name = nearest.word, .min = NAN, .max = NAN};
    *rows = (size_t)json_integer_value(json_array_get(shape, 0));
    return true;
}

bool pinn_column_facts(const json_t *summary, const json_t *selector, ColumnUse use, ColumnFacts *facts, size_t *rows,
                       Error *error) {
    if (dataset_is_table(summary)) {
        *rows = (size_t)json_number_at(summary, "rows", 0);
        return dataset_column(summary, selector, use, facts, error);
    }
    if (use == COLUMN_LABELS)
        return FAIL(error, ERROR_INVALID, "runs cannot be read from this .npz; upload it again, or as a table");
    return array_facts(summary, selector, facts, rows, error);
}
