#include "core/pinn/noise/linearise.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/noise/support.h"

#define NO_PIVOT 1e-12 // of a condition's own slopes: what is left of one that repeats the others

static bool is_on_trial(const FitPoint *point, int unknown) {
    return point->on_trial && point->on_trial[unknown];
}

static bool is_held(const FitPoint *point, int unknown, int run) {
    const PinnUnknown *it = &point->problem->unknowns[unknown];
    double value = point->parameters[pinn_parameter(point->problem, unknown, run)];
    return !point->frees_bounds && (value <= it->min || value >= it->max);
}

int *design_number_columns(Design *design, const FitPoint *point, int run, int first, int first_shared, Arena *arena) {
    const PinnProblem *problem = point->problem;
    DesignRun *it = &design->runs[run];
    int *column = ARENA_NEW(arena, int, problem->unknown_count);
    it->unknowns = ARENA_NEW(arena, int, first + problem->per_run_count);
    if (!design->unknowns)
        design->unknowns = ARENA_NEW(arena, int, first_shared + problem->shared_count);
    if (arena->failed)
        return NULL;
    for (it->own = 0; it->own < first; it->own++)
        it->unknowns[it->own] = PINN_NONE;
    for (design->shared = 0; design->shared < first_shared; design->shared++)
        design->unknowns[design->shared] = PINN_NONE;
    for (int unknown = 0; unknown < problem->unknown_count; unknown++) {
        column[unknown] = problem->unknowns[unknown].per_run && !is_held(point, unknown, run) ? it->own++ : PINN_NONE;
        if (column[unknown] != PINN_NONE)
            it->unknowns[column[unknown]] = pinn_parameter(problem, unknown, run);
    }
    for (int on_trial = 0; on_trial <= 1; on_trial++) {
        design->fitted = design->shared;
        for (int unknown = 0; unknown < problem->unknown_count; unknown++) {
            if (problem->unknowns[unknown].per_run || is_on_trial(point, unknown) != on_trial ||
                is_held(point, unknown, run))
                continue;
            column[unknown] = it->own + design->shared;
            design->unknowns[design->shared++] = pinn_parameter(problem, unknown, run);
        }
    }
    return column;
}

bool design_add_priors(Design *design, const FitPoint *point, Arena *arena) {
    const PinnProblem *problem = point->problem;
    size_t size = design->shared + 1, last = design->shared;
    if (!point->priors)
        return true;
    if (!design->prior)
        design->prior = ARENA_NEW(arena, double, size *size);
    if (design->prior)
        design->prior[size * size - 1] = 0;
    for (int unknown = 0; design->prior && unknown < problem->unknown_count; unknown++)
        for (size_t c = 0; point->priors[unknown] > 0 && c < last; c++) {
            if (design->unknowns[c] != pinn_parameter(problem, unknown, 0))
                continue;
            double weight = pow(point->priors[unknown] * point->prior_level, -2);
            double residual = -point->parameters[design->unknowns[c]];
            design->prior[c * size + c] = weight;
            design->prior[c * size + last] = design->prior[last * size + c] = weight * residual;
            design->prior[last * size + last] += weight * residual * residual;
        }
    return design->prior != NULL;
}

// Uses each condition to express one initial value by the other columns. slopes: [count][width], of which the first
// `size` columns are the initial values. fixes: [size], the condition that fixes each, or PINN_NONE.
static bool eliminate_conditions(double *slopes, int count, int width, int size, int *fixes) {
    for (int i = 0; i < size; i++)
        fixes[i] = PINN_NONE;
    for (int condition = 0; condition < count; condition++) {
        double *row = slopes + condition * width;
        int pivot = 0;
        for (int i = 1; i < size; i++)
            pivot = fabs(row[i]) > fabs(row[pivot]) ? i : pivot;
        double divisor = row[pivot];
        if (!(fabs(divisor) > NO_PIVOT))
            return false;
        fixes[pivot] = condition;
        for (int c = 0; c < width; c++)
            row[c] /= divisor;
        for (int other = 0; other < count; other++) {
            double factor = slopes[other * width + pivot];
            for (int c = 0; other != condition && factor != 0 && c < width; c++)
                slopes[other * width + c] -= factor * row[c];
        }
    }
    return true;
}

// The conditions' slopes by all initial values and then the unknowns, each row scaled to its largest of the former.
static double *read_conditions(const Tangent *tangent, int free, Arena *arena) {
    const PinnProblem *problem = tangent->rates->problem;
    const PinnRun *run = &problem->runs[tangent->run];
    int size = tangent->rates->size, count = run->condition_count, width = tangent->width - free + size;
    double *slopes = ARENA_NEW(arena, double, count *width), *values = ARENA_NEW(arena, double, count);
    double *start = ARENA_NEW(arena, double, size *width);
    int *column = ARENA_NEW(arena, int, problem->unknown_count);
    Reading *readings = ARENA_NEW(arena, Reading, count);
    Jacobian formulas;
    if (arena->failed || !rates_compile_conditions(tangent->rates, tangent->run, arena, &formulas))
        return NULL;
    for (int i = 0; i < size; i++)
        start[i * width + i] = 1;
    for (int unknown = 0; unknown < problem->unknown_count; unknown++)
        column[unknown] = tangent->column[unknown] == PINN_NONE ? PINN_NONE : tangent->column[unknown] - free + size;
    for (int i = 0; i < count; i++)
        readings[i] = (Reading){.formulas = &formulas,
                                .first_formula = i,
                                .formula_count = 1,
                                .count = 1,
                                .times = &run->conditions[i].time,
                                .values = values + i,
                                .columns = slopes + i * width,
                                .stride = width};
    Tangent all = *tangent;
    all.width = width;
    all.column = column;
    all.start = start;
    if (count > 0 && !tangent_read(&all, readings, count))
        return NULL;
    for (int i = 0; i < count; i++) {
        double largest = 0;
        for (int c = 0; c < size; c++)
            largest = fmax(largest, fabs(slopes[i * width + c]));
        for (int c = 0; largest > 0 && c < width; c++)
            slopes[i * width + c] /= largest;
    }
    return slopes;
}

// The directions in which the run's start can move without breaking a condition.
static bool find_start(Tangent *tangent, int free, Arena *arena) {
    Arena scratch = {0};
    int size = tangent->rates->size, width = tangent->width, full = width - free + size;
    double *start = ARENA_NEW(arena, double, size *width), *slopes = read_conditions(tangent, free, &scratch);
    int *fixes = ARENA_NEW(&scratch, int, size);
    bool ok = start && slopes && fixes && eliminate_conditions(slopes, size - free, full, size, fixes);
    for (int from = 0, to = 0; ok && from < full; from++) {
        if (from < size && fixes[from] != PINN_NONE)
            continue;
        for (int i = 0; i < size; i++)
            start[i * width + to] = fixes[i] == PINN_NONE ? i == from : -slopes[fixes[i] * full + from];
        to++;
    }
    tangent->start = start;
    arena_free(&scratch);
    return ok;
}

static bool read_series(Design *design, const Tangent *tangent, Arena *arena) {
    const PinnRun *run = &tangent->rates->problem->runs[tangent->run];
    DesignSeries *all = design->series + design->runs[tangent->run].first_series;
    Reading *readings = ARENA_NEW(arena, Reading, run->series_count);
    int stride = tangent->width + 1;
    for (int i = 0; readings && i < run->series_count; i++) {
        const PinnSeries *series = &run->series[i];
        all[i] = (DesignSeries){.run = tangent->run,
                                .sensor = series->observable,
                                .rows = series->count,
                                .times = series->times,
                                .sigmas = series->sigmas,
                                .scale = pinn_series_unit(series),
                                .signal = ARENA_NEW(arena, double, series->count),
                                .columns = ARENA_NEW(arena, double, series->count *stride)};
        readings[i] = (Reading){.formulas = &tangent->rates->sensors[series->observable],
                                .formula_count = 1,
                                .count = series->count,
                                .times = series->times,
                                .values = all[i].signal,
                                .columns = all[i].columns,
                                .stride = stride};
    }
    if (arena->failed || !tangent_read(tangent, readings, run->series_count))
        return false;
    double sum = 0;
    for (int i = 0; i < run->series_count; i++)
        for (size_t row = 0; row < all[i].rows; row++) {
            double *columns = all[i].columns + row * stride;
            columns[stride - 1] = run->series[i].values[row] - all[i].signal[row];
            for (int c = 0; c < stride; c++)
                sum += columns[c] * columns[c];
        }
    return isfinite(sum);
}

static bool linearise_run(Linearisation *it, const FitPoint *point, int run, Arena *arena) {
    Design *design = &it->design;
    int free = it->rates.size - point->problem->runs[run].condition_count;
    design->runs[run].first_series = design->series_count;
    design->runs[run].series_count = point->problem->runs[run].series_count;
    design->series_count += design->runs[run].series_count;
    const int *column = free >= 0 ? design_number_columns(design, point, run, free, 0, arena) : NULL;
    it->tangents[run] = (Tangent){.rates = &it->rates,
                                  .run = run,
                                  .curve = &point->curves[run],
                                  .parameters = point->parameters,
                                  .width = design_width(design, run) - 1,
                                  .column = column,
                                  .work = point->work};
    return column && find_start(&it->tangents[run], free, arena) && read_series(design, &it->tangents[run], arena);
}

bool linearise(Linearisation *it, const FitPoint *point, Arena *arena) {
    PinnProblem *problem = point->problem;
    int series = 0;
    for (int run = 0; run < problem->run_count; run++)
        series += problem->runs[run].series_count;
    *it = (Linearisation){.tangents = ARENA_NEW(arena, Tangent, problem->run_count)};
    it->design = (Design){.run_count = problem->run_count,
                          .sensor_count = problem->observable_count,
                          .unknown_count = problem->parameter_count,
                          .runs = ARENA_NEW(arena, DesignRun, problem->run_count),
                          .series = ARENA_NEW(arena, DesignSeries, series),
                          .work = point->work};
    if (arena->failed || !rates_init(&it->rates, problem, arena))
        return false;
    for (int run = 0; run < problem->run_count; run++)
        if (!linearise_run(it, point, run, arena))
            return false;
    return design_find_supports(&it->design, it->rates.size, arena) && design_add_priors(&it->design, point, arena);
}
