#include "core/pinn/noise/forced.h"

#include <math.h>
#include <string.h>

#include "core/pinn/noise/forced_filter.h"

static void allocate_run(Forced *forced, int index, NominalPath *path) {
    Arena *arena = forced->arena;
    const PinnProblem *problem = forced->point.problem;
    size_t count = path->space.observation_count, states = path->node_count * path->space.size;
    int levels = problem->runs[index].series_count;
    forced->design.runs[index] = (DesignRun){.first_series = index, .series_count = 1};
    forced->design.series[index].run = index;
    forced->runs[index] = (ForcedRun){
        .path = path,
        .column = design_number_columns(&forced->design, &forced->point, index, levels, problem->state_count, arena),
        .nudges = ARENA_NEW(arena, double, problem->unknown_count),
        .levels = ARENA_NEW(arena, double, levels),
        .aside = ARENA_NEW(arena, bool, count),
        .variances = ARENA_NEW(arena, double, count),
        .innovations = ARENA_NEW(arena, double, count),
        .spreads = ARENA_NEW(arena, double, count),
        .smoothed = {.means = ARENA_NEW(arena, double, states),
                     .covariances = ARENA_NEW(arena, double, states * path->space.size),
                     .surprises = ARENA_NEW(arena, double, count)},
    };
}

static bool allocate(Forced *forced, const FitPoint *point, const Flow *flow, NominalPath *paths, Arena *arena) {
    const PinnProblem *problem = point->problem;
    *forced = (Forced){
        .point = *point,
        .flow = flow,
        .parameters = arena_copy(arena, point->parameters, problem->parameter_count, sizeof(double)),
        .runs = ARENA_NEW(arena, ForcedRun, problem->run_count),
        .design = {.run_count = problem->run_count,
                   .series_count = problem->run_count,
                   .unknown_count = problem->parameter_count,
                   .runs = ARENA_NEW(arena, DesignRun, problem->run_count),
                   .series = ARENA_NEW(arena, DesignSeries, problem->run_count)},
        .arena = arena,
    };
    forced->point.parameters = forced->parameters;
    forced->point.frees_bounds = true;
    for (int run = 0; run < problem->run_count && !arena->failed; run++)
        allocate_run(forced, run, &paths[run]);
    return !arena->failed && regression_init(&forced->regression, &forced->design, arena);
}

bool forced_init(Forced *forced, const FitPoint *point, const Flow *flow, NominalPath *paths, const double *deviations,
                 Arena *arena) {
    if (!allocate(forced, point, flow, paths, arena))
        return false;
    for (int index = 0; index < point->problem->run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        nominal_sizes(run->path, run->sizes);
        for (int i = 0; i < flow->rates->size; i++)
            run->initial_variances[i] = run->sizes[i] * run->sizes[i];
        for (int series = 0; series < forced_run_of(forced, run)->series_count; series++)
            run->levels[series] = 2 * log(*deviations++);
    }
    const ForcedRun *first = &forced->runs[0];
    double span = forced_run_of(forced, first)->end - forced_run_of(forced, first)->start;
    for (int state = 0; state < point->problem->state_count; state++)
        forced->forces[state] = log(1e-2 * pow(first->sizes[rates_top(flow->rates, state)], 2) / span);
    return true;
}

bool forced_extend(Forced *forced, const FitPoint *point, const Flow *flow, const Forced *from, Arena *arena) {
    if (!allocate(forced, point, flow, from->runs[0].path, arena))
        return false;
    memcpy(forced->forces, from->forces, sizeof forced->forces);
    for (int index = 0; index < point->problem->run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        const ForcedRun *old = &from->runs[index];
        memcpy(run->levels, old->levels, forced_run_of(forced, run)->series_count * sizeof(double));
        memcpy(run->aside, old->aside, run->path->space.observation_count);
        memcpy(run->sizes, old->sizes, sizeof run->sizes);
        memcpy(run->initial_variances, old->initial_variances, sizeof run->initial_variances);
    }
    return true;
}

void forced_set_aside(Forced *forced, bool *const *aside) {
    for (int index = 0; index < forced->design.run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        for (size_t i = 0; i < run->path->space.observation_count; i++) {
            const Observation *seen = &run->path->space.observations[i];
            run->aside[i] = seen->series >= 0 && aside[seen->series][seen->row];
        }
        aside += forced_run_of(forced, run)->series_count;
    }
}
