// Gives a problem's runs their data and their domains.
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/problem/names.h"

// Squares and second derivatives of anything larger, or of a span any shorter, would leave float64.
#define LARGEST_MAGNITUDE 1e100
#define SHORTEST_SPAN 1e-100
// A span must hold this many distinct times.
#define SPAN_RESOLUTION 1e4
// The share of its span by which an input may fall short of the domain, as when an end was typed with fewer digits.
#define COVER_SLACK 1e-6

typedef struct {
    double time, value, sigma;
    uint32_t row;
} Measurement;

// Rows that are whole, in order of time.
typedef struct {
    size_t count;
    double *times, *values, *sigmas;
    uint32_t *rows;
} Sorted;

static int compare_measurements(const void *left, const void *right) {
    const Measurement *a = left, *b = right;
    return a->time != b->time ? compare_doubles(&a->time, &b->time) : (a->row > b->row) - (a->row < b->row);
}

static void put_row(Sorted *sorted, size_t index, Measurement row) {
    sorted->times[index] = row.time;
    sorted->values[index] = row.value;
    sorted->rows[index] = row.row;
    if (sorted->sigmas)
        sorted->sigmas[index] = row.sigma;
}

static bool sort_by_time(Sorted *sorted) {
    size_t ordered = 1;
    while (ordered < sorted->count && sorted->times[ordered - 1] <= sorted->times[ordered])
        ordered++;
    if (ordered >= sorted->count)
        return true;
    Measurement *rows = malloc(sorted->count * sizeof *rows);
    if (!rows)
        return false;
    for (size_t i = 0; i < sorted->count; i++)
        rows[i] = (Measurement){.time = sorted->times[i],
                                .value = sorted->values[i],
                                .sigma = sorted->sigmas ? sorted->sigmas[i] : 0,
                                .row = sorted->rows[i]};
    qsort(rows, sorted->count, sizeof *rows, compare_measurements);
    for (size_t i = 0; i < sorted->count; i++)
        put_row(sorted, i, rows[i]);
    free(rows);
    return true;
}

static bool check_row(const char *name, Measurement row, bool has_sigma, Error *error) {
    if (fabs(row.value) > LARGEST_MAGNITUDE)
        return FAIL(error, ERROR_INVALID, "%s is %g at t = %g; use units that keep it under %g", name, row.value,
                    row.time, LARGEST_MAGNITUDE);
    if (has_sigma && !(row.sigma >= 1 / LARGEST_MAGNITUDE && row.sigma <= LARGEST_MAGNITUDE))
        return FAIL(error, ERROR_INVALID, "the sigma of %s is %s at t = %g; every measured row needs one above 0", name,
                    isnan(row.sigma) ? "missing"
                    : row.sigma > 1  ? "too large"
                                     : "not above 0",
                    row.time);
    return true;
}

static bool keep_rows(const char *name, const PinnRows *given, Arena *arena, Sorted *kept, Error *error) {
    *kept = (Sorted){.times = ARENA_NEW(arena, double, given->count),
                     .values = ARENA_NEW(arena, double, given->count),
                     .sigmas = given->sigmas ? ARENA_NEW(arena, double, given->count) : NULL,
                     .rows = ARENA_NEW(arena, uint32_t, given->count)};
    if (arena->failed)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < given->count; i++) {
        Measurement row = {.time = given->times[i],
                           .value = given->values[i],
                           .sigma = given->sigmas ? given->sigmas[i] : 0,
                           .row = given->rows ? given->rows[i] : (uint32_t)i};
        if (!isfinite(row.time) || !isfinite(row.value))
            continue;
        if (!check_row(name, row, given->sigmas != NULL, error))
            return false;
        put_row(kept, kept->count++, row);
    }
    if (kept->count == 0)
        return FAIL(error, ERROR_INVALID, "no row has both a time and a value of %s", name);
    return sort_by_time(kept) || FAIL_NO_MEMORY(error);
}

// Of rows at one time, a held input takes the last, and any other their mean.
static void merge_repeats(Sorted *rows, PinnBetween between) {
    size_t count = 0;
    for (size_t i = 0, repeats = 0; i < rows->count; i++) {
        repeats = count > 0 && rows->times[count - 1] == rows->times[i] ? repeats + 1 : 1;
        count += repeats == 1;
        double *value = &rows->values[count - 1];
        *value = repeats == 1 || between == PINN_HOLD ? rows->values[i]
                                                      : *value + (rows->values[i] - *value) / (double)repeats;
        rows->times[count - 1] = rows->times[i];
    }
    rows->count = count;
}

static bool add_input(PinnProblem *problem, PinnRun *run, int index, const PinnRows *given, Error *error) {
    const PinnInputSource *source = &problem->source.inputs[index];
    if (!run->inputs && !(run->inputs = ARENA_NEW(&problem->arena, PinnInput, problem->input_count)))
        return FAIL_NO_MEMORY(error);
    Sorted rows;
    if (!keep_rows(source->name, given, &problem->arena, &rows, error))
        return false;
    merge_repeats(&rows, source->between);
    return pinn_input_init(&run->inputs[index], source->between, rows.times, rows.values, rows.count,
                           &problem->arena) ||
           FAIL_NO_MEMORY(error);
}

static bool add_measured(PinnProblem *problem, PinnRun *run, const char *name, const PinnRows *given, Error *error) {
    int observable = pinn_enter_observable(problem, name, error), count = run->series_count;
    if (observable == PINN_NONE)
        return false;
    for (int i = 0; i < count; i++)
        if (run->series[i].observable == observable)
            return FAIL(error, ERROR_INVALID, "%s is given twice", name);
    Sorted rows;
    if (!keep_rows(name, given, &problem->arena, &rows, error))
        return false;
    if ((count & (count - 1)) == 0) { // full at each power of two
        PinnSeries *grown = ARENA_NEW(&problem->arena, PinnSeries, MAX(2 * count, 1));
        if (!grown)
            return FAIL_NO_MEMORY(error);
        run->series = count > 0 ? memcpy(grown, run->series, count * sizeof *grown) : grown;
    }
    run->series[run->series_count++] = (PinnSeries){.observable = observable,
                                                    .count = rows.count,
                                                    .times = rows.times,
                                                    .values = rows.values,
                                                    .rows = rows.rows,
                                                    .sigmas = rows.sigmas,
                                                    .sigma = given->sigma};
    return true;
}

bool pinn_problem_add_series(PinnProblem *problem, int run, const char *name, const PinnRows *rows, Error *error) {
    int input = pinn_problem_find_input(problem, name);
    bool added = input == PINN_NONE ? add_measured(problem, &problem->runs[run], name, rows, error)
                                    : add_input(problem, &problem->runs[run], input, rows, error);
    return added || pinn_blame_run(problem, run, "/data", error);
}

bool pinn_problem_set_domain(PinnProblem *problem, int run, double start, double end, Error *error) {
    double span = end - start, reach = fmax(fabs(start), fabs(end));
    if (!(span > 0))
        error_set(error, ERROR_INVALID, "the domain's start must come before its end");
    else if (reach > LARGEST_MAGNITUDE || span < fmax(SHORTEST_SPAN, SPAN_RESOLUTION * DBL_EPSILON * reach))
        error_set(error, ERROR_INVALID,
                  "times from %.17g to %.17g are too large or too close to compute with; "
                  "measure them from the start, or in other units",
                  start, end);
    else {
        problem->runs[run].start = start;
        problem->runs[run].end = end;
        return problem->runs[run].has_domain = true;
    }
    return pinn_blame_run(problem, run, "/domain", error);
}

// The span of the measurements and the conditions, and any more that all the inputs cover.
static bool set_default_domain(PinnProblem *problem, int index, Error *error) {
    const PinnRun *run = &problem->runs[index];
    double start, end, driven_start = -INFINITY, driven_end = INFINITY;
    pinn_run_anchors(run, &start, &end);
    for (int i = 0; i < problem->input_count; i++) {
        driven_start = fmax(driven_start, run->inputs[i].times[0]);
        driven_end = fmin(driven_end, run->inputs[i].times[run->inputs[i].count - 1]);
    }
    if (problem->input_count > 0) {
        start = fmin(start, driven_start);
        end = fmax(end, driven_end);
    }
    if (end > start)
        return pinn_problem_set_domain(problem, index, start, end, error);
    return FAIL(error, ERROR_INVALID, "give a domain, such as [0, 10]: the data and conditions span no time") ||
           pinn_blame_run(problem, index, "/domain", error);
}

// A held input lasts one step past its last row.
static bool check_cover(const PinnRun *run, const PinnInput *input, const char *name, Error *error) {
    double first = input->times[0], last = input->times[input->count - 1], slack = COVER_SLACK * (last - first);
    double held = input->between == PINN_HOLD && input->count > 1 ? last - input->times[input->count - 2] : 0;
    if (first - slack <= run->start && last + held + slack >= run->end)
        return true;
    return FAIL(
        error, ERROR_INVALID,
        "the input %s runs from t = %.10g to %.10g, and does not cover the domain, [%.10g, %.10g]; give it more "
        "rows, or shorten the domain",
        name, first, last, run->start, run->end);
}

static void clip_series(PinnSeries *series, double start, double end) {
    size_t before = 0;
    while (before < series->count && series->times[before] < start)
        before++;
    series->count -= before;
    series->times += before;
    series->values += before;
    series->rows += before;
    series->sigmas = series->sigmas ? series->sigmas + before : NULL;
    while (series->count > 0 && series->times[series->count - 1] > end)
        series->count--;
}

void pinn_series_describe(PinnSeries *series) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < series->count; i++)
        sum += series->values[i];
    series->mean = sum / (double)series->count;
    for (size_t i = 0; i < series->count; i++)
        squares += (series->values[i] - series->mean) * (series->values[i] - series->mean);
    series->spread = sqrt(squares / (double)series->count);
    if (series->spread <= (double)series->count * DBL_EPSILON * fabs(series->mean))
        series->spread = series->mean != 0 ? fabs(series->mean) : 1;
}

static bool describe_series(PinnSeries *series) {
    pinn_series_describe(series);
    if (!series->sigmas)
        return true;
    Arena scratch = {0};
    double *sigmas = arena_copy(&scratch, series->sigmas, series->count, sizeof *sigmas);
    series->sigma = sigmas ? quantile(sigmas, series->count, 0.5) : 0;
    arena_free(&scratch);
    return series->sigma > 0;
}

static bool fit_to_domain(PinnProblem *problem, int index, Error *error) {
    PinnRun *run = &problem->runs[index];
    for (int i = 0; i < run->condition_count; i++)
        if (run->conditions[i].time < run->start || run->conditions[i].time > run->end)
            return FAIL(error, ERROR_INVALID, "t = %g is outside the domain, [%g, %g]", run->conditions[i].time,
                        run->start, run->end) ||
                   pinn_blame_condition(problem, index, &run->conditions[i], error);
    for (int i = 0; i < run->series_count; i++) {
        PinnSeries *series = &run->series[i];
        double first = series->times[0], last = series->times[series->count - 1];
        clip_series(series, run->start, run->end);
        if (series->count == 0)
            return FAIL(error, ERROR_INVALID, "the domain holds none of the data on %s, which run from t = %g to %g",
                        problem->observables[series->observable].name, first, last) ||
                   pinn_blame_run(problem, index, "/domain", error);
        if (!describe_series(series))
            return FAIL_NO_MEMORY(error);
    }
    for (int i = 0; i < problem->input_count; i++)
        if (!check_cover(run, &run->inputs[i], problem->source.inputs[i].name, error))
            return pinn_blame_run(problem, index, "/data", error);
    return true;
}

static bool fail_too_few(const PinnProblem *problem, size_t needed, size_t known, Error *error) {
    return FAIL(error, ERROR_INVALID,
                "too few conditions and data: the solution needs %zu (one for each order of each state, and one for "
                "each unknown), but has %zu; add data, or conditions such as \"%s(0) = 1\"",
                needed, known, problem->states[0].name);
}

static bool check_determined(const PinnProblem *problem, Error *error) {
    size_t freedom = pinn_problem_freedom(problem), known = 0, shared = 0;
    for (int i = 0; i < problem->unknown_count; i++)
        shared += !problem->unknowns[i].per_run && problem->unknowns[i].role != PINN_HIDDEN;
    size_t needed = freedom + problem->per_run_count + (problem->run_count == 1 ? shared : 0);
    for (int index = 0; index < problem->run_count; index++) {
        const PinnRun *run = &problem->runs[index];
        size_t own = run->condition_count;
        for (int i = 0; i < run->series_count; i++)
            own += run->series[i].count;
        if (own < needed)
            return fail_too_few(problem, needed, own, error) ||
                   pinn_blame_run(problem, index, run->series_count > 0 ? "/data" : "/conditions", error);
        known += own;
    }
    needed = problem->run_count * (freedom + problem->per_run_count) + shared;
    return known >= needed || fail_too_few(problem, needed, known, error) || FAIL_AT(error, "/runs");
}

static bool check_given(const PinnProblem *problem, int index, Error *error) {
    const PinnRun *run = &problem->runs[index];
    bool is_fit = problem->observable_count > 0 || problem->unknown_count > 0;
    if (problem->source.run_count > 0 && is_fit && run->series_count == 0 && !run->inputs)
        return FAIL(error, ERROR_INVALID, "it has no data; give it some, or remove it") ||
               pinn_blame_run(problem, index, "/data", error);
    for (int i = 0; i < problem->input_count; i++)
        if (!run->inputs || run->inputs[i].count == 0)
            return FAIL(error, ERROR_INVALID, "the input %s has no values; give them in data, like a series",
                        problem->source.inputs[i].name) ||
                   pinn_blame_run(problem, index, "/data", error);
    return true;
}

// A flag for each variable: whether an equation, a condition or a measurement depends on it. NULL without memory.
static bool *find_acting(const PinnProblem *problem, Arena *arena) {
    const Expressions *pool = &problem->pool;
    bool *parts = ARENA_NEW(arena, bool, pool->count), *acting = ARENA_NEW(arena, bool, pinn_variable_count(problem));
    if (arena->failed)
        return NULL;
    for (int i = 0; i < problem->state_count; i++)
        parts[problem->residuals[i]] = true;
    for (int i = 0; i < problem->observable_count; i++)
        parts[problem->observables[i].formula] = true;
    for (int run = 0; run < problem->run_count; run++)
        for (int i = 0; i < problem->runs[run].condition_count; i++)
            parts[problem->runs[run].conditions[i].residual] = true;
    expressions_mark_parts(pool, parts);
    for (Expression index = 0; index < pool->count; index++)
        if (parts[index] && pool->nodes[index].operation == OP_VARIABLE)
            acting[pool->nodes[index].variable] = true;
    return acting;
}

static bool check_parts_played(const PinnProblem *problem, const bool *acting, Error *error) {
    for (int i = 0; i < problem->unknown_count; i++) {
        const PinnUnknown *unknown = &problem->unknowns[i];
        if (!acting[pinn_unknown_variable(problem, i)] && unknown->role <= PINN_WEIGHT)
            return FAIL_FIELD(error, unknown->role == PINN_WEIGHT ? "/functions" : "/unknowns",
                              "%s plays no part in any equation, condition or measurement; use it or remove it",
                              unknown->role == PINN_WEIGHT ? problem->source.functions[unknown->index].name
                                                           : unknown->name);
    }
    for (size_t i = 0; i < problem->source.sensor_count; i++) {
        const char *name = problem->source.sensors[i].name;
        bool is_measured = false;
        for (int j = 0; j < problem->observable_count; j++)
            is_measured |= pinn_same_series(problem->observables[j].name, name);
        if (!is_measured)
            return FAIL_FIELD(error, "/sensors", "there is a sensor for %s, but the data do not measure it", name);
    }
    if (acting[pinn_blank_variable(problem)] && problem->observable_count == 0)
        return FAIL_FIELD(error, "/data", "a ? is found from measurements, and there are none");
    return true;
}

bool pinn_problem_complete(PinnProblem *problem, Error *error) {
    for (int run = 0; run < problem->run_count; run++)
        if (!check_given(problem, run, error))
            return false;
    Arena scratch = {0};
    const bool *acting = find_acting(problem, &scratch);
    bool sound = acting ? check_parts_played(problem, acting, error) : FAIL_NO_MEMORY(error);
    arena_free(&scratch);
    if (!sound || !check_determined(problem, error))
        return false;
    for (int run = 0; run < problem->run_count; run++)
        if (!(problem->runs[run].has_domain || set_default_domain(problem, run, error)) ||
            !fit_to_domain(problem, run, error))
            return false;
    return check_determined(problem, error);
}
