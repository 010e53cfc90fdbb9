#include "api/pinn/data.h"

#include <math.h>
#include <string.h>

#include "api/pinn/source.h"
#include "api/pinn/values.h"
#include "api/spec/build.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum {
    BYTES_PER_ITEM = 64,        // of a list: its text, its JSON value and its number
    BYTES_PER_CELL = 20,        // of a file
    MOST_INSPECTED = 2 << 20,   // cells that are read in a fraction of a second
    MOST_MEASUREMENTS = 1 << 26 // since runs that share their lists could multiply a small spec without bound
};

// One run's rows of a sheet.
typedef struct {
    size_t count;
    const uint32_t *rows; // NULL for all of them
    const double *times;
} Selection;

typedef struct {
    PinnProblem *problem;
    json_t *spec;
    PinnSheet *sheets; // [run_count]
    PinnStore store;
    PinnRowCounts counts;
} Loader;

static json_t *run_spec(const json_t *spec, int run) {
    return json_array_get(json_object_get(spec, "runs"), run);
}

static const json_t *given_domain(const json_t *spec, int run) {
    const json_t *own = json_object_get(run_spec(spec, run), "domain");
    return own ? own : json_object_get(spec, "domain");
}

static bool plan_sheets(Loader *loader, JobDatasets datasets, Error *error) {
    if (!(loader->sheets = ARENA_NEW(&loader->store.arena, PinnSheet, loader->problem->run_count)))
        return FAIL_NO_MEMORY(error);
    if (pinn_noise_is(loader->spec, "white") && pinn_noise_is(loader->spec, "auto"))
        return FAIL_FIELD(error, "/data/noise", "noise is one choice for the whole job, but the runs differ in it");
    for (int run = 0; run < loader->problem->run_count; run++)
        if (!pinn_sheet_plan(loader->problem, loader->spec, run, datasets, &loader->store.arena, &loader->sheets[run],
                             error))
            return false;
    return true;
}

// NULL for a column that is absent, and without memory.
static const double *selected(const PinnColumn *column, const Selection *selection, Arena *arena) {
    if (!column->given || !selection->rows)
        return column->given ? column->values->numbers : NULL;
    double *numbers = ARENA_NEW(arena, double, selection->count);
    for (size_t i = 0; numbers && i < selection->count; i++)
        numbers[i] = column->values->numbers[selection->rows[i]];
    return numbers;
}

static bool select_labelled(Loader *loader, int run, Selection *selection, Error *error) {
    PinnValues *labels = loader->sheets[run].label.values;
    NearestWord nearest = {.word = loader->problem->runs[run].name};
    loader->counts.in_no_run += labels->is_counted ? 0 : loader->sheets[run].rows;
    labels->is_counted = true;
    for (size_t i = 0; i < labels->label_count; i++) {
        if (strcmp(labels->labels[i], nearest.word) != 0)
            continue;
        selection->rows = labels->order + labels->starts[i];
        selection->count = labels->starts[i + 1] - labels->starts[i];
        loader->counts.in_no_run -= selection->count;
        return true;
    }
    for (size_t i = 0; i < labels->label_count; i++)
        nearest_word_offer(&nearest, labels->labels[i]);
    error_set(error, ERROR_INVALID, "no row of column \"%.80s\" has this name; did you mean \"%.80s\"?",
              loader->sheets[run].label.facts.name, nearest.best ? nearest.best : "");
    return pinn_blame_run(loader->problem, run, "/name", error);
}

static bool select_rows(Loader *loader, int run, Arena *arena, Selection *selection, Error *error) {
    const PinnSheet *sheet = &loader->sheets[run];
    *selection = (Selection){.count = sheet->rows};
    if (sheet->dt > 0 && sheet->series->column.values->hole > 0)
        return FAIL(error, ERROR_INVALID,
                    "line %u of the file is blank or a comment, so with data.dt it is unclear whether a step passes "
                    "there; remove the line, or write NaN on it for a missing value",
                    sheet->series->column.values->hole) ||
               pinn_blame_run(loader->problem, run, "/data/dt", error);
    if (sheet->label.given && !select_labelled(loader, run, selection, error))
        return false;
    selection->times = selected(&sheet->time, selection, arena);
    double *even = sheet->dt > 0 ? ARENA_NEW(arena, double, selection->count) : NULL;
    for (size_t i = 0; even && i < selection->count; i++)
        even[i] = (double)i * sheet->dt;
    selection->times = even ? even : selection->times;
    return !arena->failed || FAIL_NO_MEMORY(error);
}

// Side by side, a shorter run's columns end in empty cells, which are no rows of that run.
static void count_rows(Loader *loader, int run, const Selection *selection) {
    const PinnSheet *sheet = &loader->sheets[run];
    const json_t *domain = given_domain(loader->spec, run);
    double start = domain ? json_number_value(json_array_get(domain, 0)) : -INFINITY;
    double end = domain ? json_number_value(json_array_get(domain, 1)) : INFINITY;
    for (size_t i = 0; i < selection->count; i++) {
        double time = selection->times[i];
        bool has_value = false;
        for (size_t j = 0; j < sheet->count; j++)
            has_value |= isfinite(sheet->series[j].column.values->numbers[selection->rows ? selection->rows[i] : i]);
        if (!has_value)
            loader->counts.without_value += isfinite(time) || loader->problem->run_count == 1;
        else if (!isfinite(time))
            loader->counts.without_time++;
        else if (time < start || time > end)
            loader->counts.outside_domain++;
        else
            loader->counts.used++;
    }
}

static bool add_sheet(Loader *loader, int run, Error *error) {
    const PinnSheet *sheet = &loader->sheets[run];
    Arena scratch = {0};
    Selection selection;
    bool added = select_rows(loader, run, &scratch, &selection, error);
    for (size_t i = 0; added && i < sheet->count; i++) {
        const PinnSheetSeries *series = &sheet->series[i];
        PinnRows rows = {.count = selection.count,
                         .times = selection.times,
                         .values = selected(&series->column, &selection, &scratch),
                         .sigmas = selected(&series->sigmas, &selection, &scratch),
                         .rows = selection.rows,
                         .sigma = series->sigma};
        added = scratch.failed ? FAIL_NO_MEMORY(error)
                               : pinn_problem_add_series(loader->problem, run, series->name, &rows, error);
    }
    if (added)
        count_rows(loader, run, &selection);
    arena_free(&scratch);
    return added;
}

// Stands in for a dataset with a few rows that span the same times, so that the problem's own checks can run.
static bool add_outline(Loader *loader, int run, Error *error) {
    const PinnSheet *sheet = &loader->sheets[run];
    PinnProblem *problem = loader->problem;
    // Enough to determine the problem, with a row at each end that a domain may leave out.
    size_t most = pinn_problem_freedom(problem) + problem->unknown_count + 2;
    Arena scratch = {0};
    double *times = ARENA_NEW(&scratch, double, most), *values = ARENA_NEW(&scratch, double, most);
    const json_t *domain = given_domain(loader->spec, run);
    double start = json_number_value(json_array_get(domain, 0)), end = json_number_value(json_array_get(domain, 1));
    double first = sheet->dt > 0 ? 0 : sheet->time.facts.min;
    double last = sheet->dt > 0 ? sheet->dt * (double)(sheet->rows - 1) : sheet->time.facts.max;
    if (isnan(first)) {
        first = start;
        last = domain ? end : 1;
    }
    bool added = !scratch.failed || FAIL_NO_MEMORY(error);
    for (size_t row = 0; added && row < most; row++)
        times[row] = row == 0 ? first : row == 1 ? last : domain ? CLAMP(start, first, last) : first;
    for (size_t i = 0; added && i < sheet->count; i++) {
        PinnRows rows = {.count = MIN(most, sheet->rows - sheet->series[i].column.facts.missing),
                         .times = times,
                         .values = values,
                         .sigma = sheet->series[i].sigma};
        added = pinn_problem_add_series(problem, run, sheet->series[i].name, &rows, error);
    }
    arena_free(&scratch);
    return added;
}

static bool complete(Loader *loader, bool outlines, Error *error) {
    for (int run = 0; run < loader->problem->run_count; run++) {
        const PinnSheet *sheet = &loader->sheets[run];
        const json_t *domain = given_domain(loader->spec, run);
        if (sheet->count > 0 && !(outlines && sheet->dataset ? add_outline : add_sheet)(loader, run, error))
            return false;
        if (domain && !pinn_problem_set_domain(loader->problem, run, json_number_value(json_array_get(domain, 0)),
                                               json_number_value(json_array_get(domain, 1)), error))
            return false;
    }
    return pinn_problem_complete(loader->problem, error);
}

static bool shares_rows(const PinnSheet *sheet, const PinnSheet *other) {
    return sheet->label.given && other->label.given && sheet->dataset == other->dataset;
}

static bool measure(const Loader *loader, JobDatasets datasets, PinnDataSize *size, Error *error) {
    size_t items = 0, cells = 0;
    bool needs_values = false;
    *size = (PinnDataSize){0};
    for (int run = 0; run < loader->problem->run_count; run++) {
        const PinnSheet *sheet = &loader->sheets[run];
        if (run == 0 || !shares_rows(sheet, sheet - 1))
            size->measurements += sheet->rows * sheet->count;
        items += sheet->dataset ? 0 : sheet->rows * (sheet->count + 1);
        needs_values |= sheet->dataset && (sheet->label.given || sheet->dt > 0 || loader->problem->input_count > 0);
        for (size_t i = 0; i < sheet->count; i++)
            needs_values |= sheet->dataset && sheet->series[i].sigmas.given;
    }
    for (size_t i = 0; i < datasets.count; i++) {
        const json_t *summary = datasets.items[i].summary;
        cells += dataset_is_table(summary)
                     ? (size_t)json_number_at(summary, "rows", 0) * json_array_size(json_object_get(summary, "columns"))
                     : 2 * size->measurements;
    }
    size->reading_bytes = items * BYTES_PER_ITEM + cells * BYTES_PER_CELL;
    size->worth_inspecting = needs_values && cells <= MOST_INSPECTED;
    return size->measurements <= MOST_MEASUREMENTS ||
           FAIL_FIELD(error, "/data", "there are %zu measurements, and a job can have at most %d", size->measurements,
                      MOST_MEASUREMENTS);
}

bool pinn_data_check(PinnProblem *problem, json_t *spec, JobDatasets datasets, PinnDataSize *size, Error *error) {
    Loader loader = {.problem = problem, .spec = spec};
    bool checked = plan_sheets(&loader, datasets, error) && measure(&loader, datasets, size, error) &&
                   pinn_values_read(loader.sheets, problem->run_count, true, &loader.store, error) &&
                   complete(&loader, true, error);
    pinn_store_free(&loader.store);
    return checked;
}

// Gives the spec a run for each label, and the loader the problem that has them.
static bool split_by_label(Loader *loader, Error *error) {
    const PinnSheet *sheet = loader->sheets;
    const PinnValues *labels = sheet->label.values;
    if (labels->label_count > PINN_MAX_RUNS)
        return FAIL_FIELD(error, "/data/columns/run",
                          "column \"%.80s\" has %zu labels, and there can be at most %d runs", sheet->label.facts.name,
                          labels->label_count, PINN_MAX_RUNS);
    json_t *runs = json_array();
    loader->sheets = ARENA_NEW(&loader->store.arena, PinnSheet, labels->label_count);
    for (size_t i = 0; loader->sheets && i < labels->label_count; i++) {
        loader->sheets[i] = *sheet;
        runs = json_appended(runs, json_pack("{ss}", "name", labels->labels[i]));
    }
    if (json_object_set_new(loader->spec, "runs", runs) != 0 || !loader->sheets)
        return FAIL_NO_MEMORY(error);
    pinn_problem_free(loader->problem);
    loader->problem = pinn_spec_problem(loader->spec, error);
    if (loader->problem && complete(loader, false, error))
        return true;
    if (text_starts_with(error->pointer, "/runs")) // the user wrote none
        error_locate(error, "%s", strstr(error->pointer, "/domain") ? "/domain" : "/data/columns/run");
    return false;
}

static json_t *with_title(json_t *titles, const char *name, const PinnColumn *column) {
    const char *title = column->facts.name;
    return title && !text_starts_with(title, "column ") ? json_with(titles, name, json_string(title)) : titles;
}

static json_t *list_titles(const Loader *loader) {
    json_t *list = json_array();
    for (const PinnSheet *sheet = loader->sheets; sheet < loader->sheets + loader->problem->run_count; sheet++) {
        json_t *titles = with_title(json_object(), "t", &sheet->time);
        for (size_t i = 0; i < sheet->count; i++)
            titles = with_title(titles, sheet->series[i].name, &sheet->series[i].column);
        list = json_appended(list, titles);
    }
    return list;
}

// A run that takes the top-level domain keeps following it.
static bool fill_domains(const PinnProblem *problem, json_t *spec) {
    for (int run = 0; run < problem->run_count; run++)
        if (!given_domain(spec, run) &&
            !json_set_at(problem->source.run_count > 0 ? run_spec(spec, run) : spec, "domain",
                         json_pack("[ff]", problem->runs[run].start, problem->runs[run].end)))
            return false;
    return true;
}

bool pinn_data_load(const JobInput *input, PinnData *data, Error *error) {
    Loader loader = {.problem = pinn_spec_problem(input->spec, error), .spec = input->spec};
    bool loaded = loader.problem && plan_sheets(&loader, input->datasets, error) &&
                  pinn_values_read(loader.sheets, loader.problem->run_count, false, &loader.store, error);
    if (loaded)
        loaded = loader.sheets->label.given && loader.problem->source.run_count == 0 ? split_by_label(&loader, error)
                                                                                     : complete(&loader, false, error);
    *data =
        (PinnData){.problem = loader.problem, .rows = loader.counts, .titles = loaded ? list_titles(&loader) : NULL};
    pinn_store_free(&loader.store);
    return loaded && ((data->titles && fill_domains(data->problem, input->spec)) || FAIL_NO_MEMORY(error));
}

void pinn_data_free(PinnData *data) {
    pinn_problem_free(data->problem);
    json_decref(data->titles);
}
