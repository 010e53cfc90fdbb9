#include "core/pinn/problem.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

// Squares and second derivatives of anything larger, or of a span any shorter, would leave float64.
#define LARGEST_MAGNITUDE 1e100
#define SHORTEST_SPAN 1e-100
// A span must hold this many distinct times.
#define SPAN_RESOLUTION 1e4

typedef struct {
    double time, value;
} Measurement;

void pinn_problem_free(PinnProblem *problem) {
    if (!problem)
        return;
    expressions_free(&problem->pool);
    arena_free(&problem->arena);
}

int pinn_problem_freedom(const PinnProblem *problem) {
    int freedom = 0;
    for (int state = 0; state < problem->state_count; state++)
        freedom += problem->states[state].order;
    return freedom;
}

bool pinn_problem_has_friction(const PinnProblem *problem) {
    VariableSet slopes = pinn_slope_variables(problem);
    // Parts come before their wholes, and derivatives, which take signs of their own, after all the equations.
    for (Expression index = 0; index <= problem->residuals[problem->state_count - 1]; index++)
        if (problem->pool.nodes[index].operation == OP_SIGN && (problem->pool.nodes[index].uses & slopes))
            return true;
    return false;
}

size_t pinn_problem_measurements(const PinnProblem *problem) {
    size_t count = 0;
    for (int i = 0; i < problem->series_count; i++)
        count += problem->series[i].count;
    return count;
}

void pinn_problem_anchors(const PinnProblem *problem, double *first, double *last) {
    *first = INFINITY;
    *last = -INFINITY;
    for (int i = 0; i < problem->series_count; i++) {
        *first = fmin(*first, problem->series[i].times[0]);
        *last = fmax(*last, problem->series[i].times[problem->series[i].count - 1]);
    }
    for (int i = 0; i < problem->condition_count; i++) {
        *first = fmin(*first, problem->conditions[i].time);
        *last = fmax(*last, problem->conditions[i].time);
    }
}

static int compare_measurements(const void *left, const void *right) {
    const Measurement *a = left, *b = right;
    return a->time != b->time ? compare_doubles(&a->time, &b->time) : compare_doubles(&a->value, &b->value);
}

static bool sort_by_time(double *times, double *values, size_t count) {
    size_t ordered = 1;
    while (ordered < count && times[ordered - 1] <= times[ordered])
        ordered++;
    if (ordered >= count)
        return true;
    Measurement *rows = malloc(count * sizeof *rows);
    if (!rows)
        return false;
    for (size_t i = 0; i < count; i++)
        rows[i] = (Measurement){times[i], values[i]};
    qsort(rows, count, sizeof *rows, compare_measurements);
    for (size_t i = 0; i < count; i++) {
        times[i] = rows[i].time;
        values[i] = rows[i].value;
    }
    free(rows);
    return true;
}

const PinnSeries *pinn_problem_series(const PinnProblem *problem, int state, int order) {
    for (int i = 0; i < problem->series_count; i++)
        if (problem->series[i].state == state && problem->series[i].order == order)
            return &problem->series[i];
    return NULL;
}

bool pinn_problem_add_series(PinnProblem *problem, const char *name, const double *times, const double *values,
                             size_t count, double sigma, Error *error) {
    PinnSeries series = {.sigma = sigma};
    if (!pinn_problem_find_series(problem, name, &series.state, &series.order, error))
        return FAIL_AT(error, "/data");
    if (pinn_problem_series(problem, series.state, series.order))
        return FAIL_FIELD(error, "/data", "%s is given twice", name);
    double *kept_times = ARENA_NEW(&problem->arena, double, count);
    double *kept_values = ARENA_NEW(&problem->arena, double, count);
    if (problem->arena.failed)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(times[i]) || !isfinite(values[i]))
            continue;
        if (fabs(values[i]) > LARGEST_MAGNITUDE)
            return FAIL_FIELD(error, "/data", "%s is %g at t = %g; use units that keep it under %g", name, values[i],
                              times[i], LARGEST_MAGNITUDE);
        kept_times[series.count] = times[i];
        kept_values[series.count++] = values[i];
    }
    if (series.count == 0)
        return FAIL_FIELD(error, "/data", "no row has both a time and a value of %s", name);
    series.times = kept_times;
    series.values = kept_values;
    problem->series[problem->series_count++] = series;
    return sort_by_time(kept_times, kept_values, series.count) || FAIL_NO_MEMORY(error);
}

static bool check_determined(const PinnProblem *problem, size_t measurements, Error *error) {
    int needed = pinn_problem_freedom(problem) + problem->unknown_count;
    if (measurements + problem->condition_count >= (size_t)needed)
        return true;
    return FAIL_FIELD(
        error, measurements > 0 ? "/data" : "/conditions",
        "too few conditions and data: the solution needs %d (one for each order of each state, and one for "
        "each unknown), but has %zu; add data, or conditions such as \"%s(0) = 1\"",
        needed, measurements + problem->condition_count, problem->states[0].name);
}

static void clip_series(PinnSeries *series, double start, double end) {
    for (; series->count > 0 && series->times[0] < start; series->count--) {
        series->times++;
        series->values++;
    }
    while (series->count > 0 && series->times[series->count - 1] > end)
        series->count--;
}

static void describe_series(PinnSeries *series) {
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

static bool set_domain(PinnProblem *problem, const double *domain, Error *error) {
    pinn_problem_anchors(problem, &problem->start, &problem->end);
    if (domain) {
        problem->start = domain[0];
        problem->end = domain[1];
    }
    double span = problem->end - problem->start, reach = fmax(fabs(problem->start), fabs(problem->end));
    if (!(span > 0))
        return FAIL_FIELD(error, "/domain", "%s",
                          domain ? "the domain's start must come before its end"
                                 : "give a domain, such as [0, 10]: the data and conditions span no time");
    if (reach > LARGEST_MAGNITUDE || span < fmax(SHORTEST_SPAN, SPAN_RESOLUTION * DBL_EPSILON * reach))
        return FAIL_FIELD(error, "/domain",
                          "times from %.17g to %.17g are too large or too close to compute with; "
                          "measure them from the start, or in other units",
                          problem->start, problem->end);
    return true;
}

bool pinn_problem_complete(PinnProblem *problem, const double *domain, Error *error) {
    if (!check_determined(problem, pinn_problem_measurements(problem), error) || !set_domain(problem, domain, error))
        return false;
    for (int i = 0; i < problem->condition_count; i++)
        if (problem->conditions[i].time < problem->start || problem->conditions[i].time > problem->end)
            return FAIL(error, ERROR_INVALID, "t = %g is outside the domain, [%g, %g]", problem->conditions[i].time,
                        problem->start, problem->end) ||
                   FAIL_AT(error, "/conditions/%d", i);
    for (int i = 0; i < problem->series_count; i++) {
        PinnSeries *series = &problem->series[i];
        double first = series->times[0], last = series->times[series->count - 1];
        clip_series(series, problem->start, problem->end);
        if (series->count == 0)
            return FAIL_FIELD(error, "/domain", "the domain holds none of the data on %s, which run from t = %g to %g",
                              problem->states[series->state].name, first, last);
        describe_series(series);
    }
    return check_determined(problem, pinn_problem_measurements(problem), error);
}

Program *pinn_compile_with_partials(PinnProblem *problem, const Expression *expressions, int count, Arena *arena) {
    int variables = pinn_variable_count(problem);
    Expression *outputs = ARENA_NEW(arena, Expression, count * variables);
    if (!outputs)
        return NULL;
    for (int i = 0; i < count; i++)
        for (int variable = 0; variable < variables; variable++)
            outputs[pinn_partial_output(problem, i, variable)] =
                variable == PINN_TIME ? expressions[i]
                                      : expression_derivative(&problem->pool, expressions[i], variable);
    return program_compile(&problem->pool, outputs, count * variables, variables, arena);
}

bool pinn_problem_reference(const PinnProblem *problem, int state, const double *times, size_t count, double *values) {
    Arena arena = {0};
    Program *program = program_compile(&problem->pool, &problem->states[state].reference, 1, 1, &arena);
    for (size_t first = 0; program && first < count; first += PROGRAM_BATCH) {
        int batch = (int)MIN(count - first, PROGRAM_BATCH);
        memcpy(program_input(program, PINN_TIME), times + first, batch * sizeof *times);
        program_run(program, batch);
        memcpy(values + first, program_output(program, 0), batch * sizeof *values);
    }
    bool computed = program != NULL;
    arena_free(&arena);
    return computed;
}
