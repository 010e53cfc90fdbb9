#include "api/pinn/sheet.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "api/pinn/columns.h"
#include "api/pinn/names.h"
#include "api/spec/build.h"
#include "api/spec/json.h"

typedef struct {
    PinnProblem *problem;
    json_t *top, *own; // the two `data`; either may be NULL
    json_t *data;      // the second over the first
    PinnSheet *sheet;
    Error *error;
} Planner;

static json_t *run_data(const json_t *spec, size_t run) {
    return json_object_get(json_array_get(json_object_get(spec, "runs"), run), "data");
}

bool pinn_noise_is(const json_t *spec, const char *choice) {
    bool chosen = json_equals_at(spec, "data.noise", choice);
    for (size_t run = 0; run < json_array_size(json_object_get(spec, "runs")); run++)
        chosen |= json_equals_at(run_data(spec, run), "noise", choice);
    return chosen;
}

static bool has_lists(json_t *data) {
    const char *key;
    json_t *value;
    json_object_foreach(data, key, value) {
        if (json_is_array(value) && strcmp(key, "sigma") != 0)
            return true;
    }
    return false;
}

// A new object. A run that has lists takes no dataset from above, and the other way round; and so for its times.
static json_t *merged(json_t *top, json_t *own) {
    json_t *data = json_object(), *value;
    const char *key;
    bool has_times = json_at(own, "t") || json_at(own, "dt") || json_at(own, "columns.t");
    json_object_foreach(top, key, value) {
        bool is_upload = strcmp(key, "dataset") == 0 || strcmp(key, "columns") == 0;
        bool gives_way = is_upload ? has_lists(own) : json_is_array(value) && json_at(own, "dataset");
        if (!gives_way && !(has_times && (strcmp(key, "t") == 0 || strcmp(key, "dt") == 0)))
            data = json_with(data, key, json_is_object(value) ? json_copy(value) : json_incref(value));
    }
    if (has_times)
        json_object_del(json_object_get(data, "columns"), "t");
    json_object_foreach(own, key, value) {
        if (!json_is_object(value) || json_object_update(json_object_get(data, key), value) != 0)
            data = json_with(data, key, json_is_object(value) ? json_copy(value) : json_incref(value));
    }
    return data;
}

static bool check_form(json_t *data, Error *error) {
    const char *name;
    json_t *value;
    bool is_uploaded = json_object_get(data, "dataset");
    if (json_at(data, "dt") && (json_at(data, "t") || json_at(data, "columns.t")))
        return FAIL_FIELD(error, "/data/dt", "give either data.dt or the times t");
    json_object_foreach(data, name, value) {
        if (is_uploaded && json_is_array(value) && strcmp(name, "sigma") != 0)
            return FAIL(error, ERROR_INVALID, "give either a dataset or inline lists such as data.%.80s", name) ||
                   FAIL_AT(error, "/data/%s", name);
    }
    if (json_object_get(data, "run"))
        return FAIL_FIELD(error, "/data/run",
                          "give each run's lists in `runs`, or a table's labels in data.columns.run");
    if (!is_uploaded && json_object_get(data, "columns"))
        return FAIL_FIELD(error, "/data/dataset", "data.columns needs data.dataset, the id of an uploaded file");
    return is_uploaded || json_at(data, "t") || json_at(data, "dt") ||
           FAIL_FIELD(error, "/data/t",
                      "data needs a list of times in data.t, a step in data.dt, or an uploaded file in data.dataset");
}

// What is found goes into the spec too, at the level that the run's data come from.
static bool fill_columns(Planner *planner) {
    json_t *given = json_object_get(planner->data, "columns"), *filled = given ? json_copy(given) : json_object();
    json_t *home = planner->own ? planner->own : planner->top, *selector;
    bool done = (filled || FAIL_NO_MEMORY(planner->error)) &&
                pinn_columns_fill(planner->problem, planner->sheet->dataset->summary, planner->sheet->dt == 0, filled,
                                  planner->error);
    const char *name;
    json_object_foreach(filled, name, selector) {
        if (done && !json_object_get(given, name))
            done = json_set_at(home, pinn_name("columns.%s", name).text, json_incref(selector)) ||
                   FAIL_NO_MEMORY(planner->error);
    }
    return json_object_set_new(planner->data, "columns", filled) == 0 && done;
}

// The first column that is planned says how many rows there are. `field` is its pointer.
static bool plan_column(Planner *planner, const json_t *given, ColumnUse use, const char *field, PinnColumn *column) {
    PinnSheet *sheet = planner->sheet;
    Error *error = planner->error;
    *column = (PinnColumn){.given = given, .use = use};
    if (!given)
        return true;
    size_t rows = json_array_size(given);
    if (!json_is_array(given) && !sheet->dataset)
        return FAIL_FIELD(error, field, "a column needs data.dataset, the id of an uploaded file");
    if (!json_is_array(given) && !pinn_column_facts(sheet->dataset->summary, given, use, &column->facts, &rows, error))
        return FAIL_AT(error, "%s", field);
    if (sheet->rows == SIZE_MAX)
        sheet->rows = rows;
    const char *name = strrchr(field, '/') + 1, *first = sheet->time.given ? "t" : sheet->series[0].name;
    if (rows != sheet->rows)
        return FAIL_FIELD(error, field, "%s%s has %zu values, but data.%s has %zu%s",
                          strstr(field, "/sigma/") ? "the sigma of " : "data.", name, rows, first, sheet->rows,
                          json_is_array(given) ? "; write null for a gap" : "");
    if (column != &sheet->time && !json_is_array(given) && sheet->time.given &&
        dataset_is_table(sheet->dataset->summary) && column->facts.index == sheet->time.facts.index)
        return FAIL_FIELD(error, field, "%s and t are both column \"%.80s\"; positions count from 1", name,
                          column->facts.name);
    return true;
}

static int compare_series(const void *left, const void *right) {
    const PinnSheetSeries *a = left, *b = right;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank) : strcmp(a->name, b->name);
}

static bool list_series(Planner *planner, json_t *listing, const char *field, Arena *arena) {
    PinnProblem *problem = planner->problem;
    PinnSheet *sheet = planner->sheet;
    if (!(sheet->series = ARENA_NEW(arena, PinnSheetSeries, json_object_size(listing))))
        return FAIL_NO_MEMORY(planner->error);
    const char *name;
    json_t *value;
    json_object_foreach(listing, name, value) {
        if (!pinn_is_series_key(name))
            continue;
        PinnObservable observable = {.state = PINN_NONE};
        if (pinn_problem_find_input(problem, name) == PINN_NONE &&
            !pinn_problem_find_observable(problem, name, &observable, planner->error))
            return FAIL_AT(planner->error, "%s/%s", field, name);
        sheet->series[sheet->count++] = (PinnSheetSeries){
            .name = arena_string(arena, name, strlen(name)),
            .rank = observable.state == PINN_NONE ? INT_MAX
                                                  : pinn_state_variable(problem, observable.state, observable.order),
            .column.given = value};
    }
    if (arena->failed)
        return FAIL_NO_MEMORY(planner->error);
    qsort(sheet->series, sheet->count, sizeof *sheet->series, compare_series);
    return sheet->count > 0 ||
           FAIL_FIELD(planner->error, "/data", "data has times but no values; add a list such as data.%s",
                      problem->states[0].name);
}

// `sigma` is for all series, or an object by their names; `field` is its pointer. A number there picks a column if
// `picks_columns`.
static bool plan_sigmas(Planner *planner, json_t *sigma, const char *field, bool picks_columns) {
    PinnSheet *sheet = planner->sheet;
    const char *name;
    json_t *value;
    json_object_foreach(sigma, name, value) {
        // Another run may measure what this one does not.
        PinnObservable unused;
        bool is_series = planner->problem->source.run_count > 0 &&
                         pinn_problem_find_observable(planner->problem, name, &unused, planner->error);
        for (size_t i = 0; i < sheet->count; i++)
            is_series |= strcmp(sheet->series[i].name, name) == 0;
        if (!is_series || pinn_problem_find_input(planner->problem, name) != PINN_NONE)
            return FAIL(planner->error, ERROR_INVALID, "sigma names \"%.80s\", which is no series that is measured",
                        name) ||
                   FAIL_AT(planner->error, "%s/%s", field, name);
    }
    for (PinnSheetSeries *series = sheet->series; series < sheet->series + sheet->count; series++) {
        const json_t *own = json_is_object(sigma) ? json_object_get(sigma, series->name) : sigma;
        PinnName pointer = json_is_object(sigma) ? pinn_name("%s/%s", field, series->name) : pinn_name("%s", field);
        if (!own || pinn_problem_find_input(planner->problem, series->name) != PINN_NONE)
            continue;
        if (series->sigma > 0 || series->sigmas.given)
            return FAIL_FIELD(planner->error, pointer.text, "the sigma of %s is given twice", series->name);
        if (json_is_number(own) && !picks_columns)
            series->sigma = json_number_value(own);
        else if (!plan_column(planner, own, COLUMN_NUMBERS, pointer.text, &series->sigmas))
            return false;
    }
    return true;
}

static bool plan(Planner *planner, JobDatasets datasets, Arena *arena) {
    PinnSheet *sheet = planner->sheet;
    json_t *data = planner->data;
    if (!json_at(data, "dataset") && !json_at(data, "columns") && !has_lists(data))
        return true;
    *sheet = (PinnSheet){.dataset = job_dataset(datasets, json_object_get(data, "dataset")),
                         .rows = SIZE_MAX,
                         .dt = json_number_at(data, "dt", 0)};
    if (!check_form(data, planner->error) || (sheet->dataset && !fill_columns(planner)))
        return false;
    json_t *listing = sheet->dataset ? json_object_get(data, "columns") : data;
    const char *field = sheet->dataset ? "/data/columns" : "/data";
    if (!list_series(planner, listing, field, arena) ||
        !plan_column(planner, json_object_get(listing, "t"), COLUMN_TIMES, pinn_name("%s/t", field).text, &sheet->time))
        return false;
    for (PinnSheetSeries *series = sheet->series; series < sheet->series + sheet->count; series++)
        if (!plan_column(planner, series->column.given, COLUMN_NUMBERS, pinn_name("%s/%s", field, series->name).text,
                         &series->column))
            return false;
    return plan_column(planner, json_at(data, "columns.run"), COLUMN_LABELS, "/data/columns/run", &sheet->label) &&
           plan_sigmas(planner, json_at(data, "sigma"), "/data/sigma", false) &&
           plan_sigmas(planner, json_at(data, "columns.sigma"), "/data/columns/sigma", true);
}

bool pinn_sheet_plan(PinnProblem *problem, json_t *spec, int run, JobDatasets datasets, Arena *arena, PinnSheet *sheet,
                     Error *error) {
    *sheet = (PinnSheet){0};
    Planner planner = {.problem = problem,
                       .top = json_object_get(spec, "data"),
                       .own = run_data(spec, run),
                       .sheet = sheet,
                       .error = error};
    planner.data = merged(planner.top, planner.own);
    bool planned = planner.data ? plan(&planner, datasets, arena) : FAIL_NO_MEMORY(error);
    json_decref(planner.data);
    if (planned && sheet->label.given && problem->source.run_count > 0 && !problem->source.runs[run].name)
        return FAIL(error, ERROR_INVALID, "with data.columns.run, it needs the label of its rows as its name") ||
               pinn_blame_run(problem, run, "/name", error);
    return planned || (planner.own ? pinn_blame_run(problem, run, error->pointer, error) : false);
}
