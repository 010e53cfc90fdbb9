#include "core/pinn/fit/covariance.h"

#include <math.h>

#define RAISED_DAMPING 10
#define UNDETERMINED_FALL 2

static void solve_damped(Covariance *covariance, const Objective *objective, const Path *path, double weight) {
    for (size_t i = 0; i < path_size(path); i++)
        covariance->damping[i] = weight / step_unit(path_x(path)[i], objective->typical[i]);
    linear_solve(&covariance->linear, covariance->damping, covariance->fixed, covariance->step);
}

bool covariance_find(Covariance *covariance, Shooting *shooting, const Path *path, Arena *arena) {
    const PinnProblem *problem = shooting->problem;
    Objective objective;
    *covariance = (Covariance){.first_block = ARENA_NEW(arena, int, problem->run_count),
                               .fixed = ARENA_NEW(arena, double, problem->parameter_count),
                               .damping = ARENA_NEW(arena, double, path_size(path)),
                               .step = ARENA_NEW(arena, double, path_size(path))};
    if (!shooting_objective(shooting, path, arena, &objective))
        return false;
    linear_init(&covariance->linear, problem, objective.blocks, objective.block_count, arena);
    if (arena->failed)
        return false;
    for (int i = objective.block_count - 1; i >= 0; i--)
        covariance->first_block[objective.blocks[i].run] = i;
    for (int i = 0; i < problem->parameter_count; i++) {
        const PinnUnknown *unknown = &problem->unknowns[shooting->unknown_of[i]];
        covariance->fixed[i] = path_x(path)[i] <= unknown->min || path_x(path)[i] >= unknown->max ? 0 : NAN;
    }
    if (!objective.linearise(objective.context, path_x(path), INFINITY, &covariance->linear))
        return true;
    solve_damped(covariance, &objective, path, RAISED_DAMPING * objective.least_damping);
    covariance->damped = linear_covariance(&covariance->linear, covariance->fixed, arena);
    solve_damped(covariance, &objective, path, objective.least_damping);
    covariance->blocks = linear_covariance(&covariance->linear, covariance->fixed, arena);

    return !arena->failed;
}

Variance covariance_along(const Covariance *covariance, int block, int first, int count, const double *gradient) {
    if (!covariance->blocks)
        return (Variance){.value = NAN};
    int size = block_columns(&covariance->linear, &covariance->linear.blocks[block]) - 1;
    double variance = 0, damped = 0;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count && gradient[i] != 0; j++) {
            size_t entry = (size_t)(first + i) * size + first + j;
            variance += gradient[i] * gradient[j] * covariance->blocks[block][entry];
            damped += gradient[i] * gradient[j] * covariance->damped[block][entry];
        }
    return (Variance){.value = fmax(variance, 0), .undetermined = variance > UNDETERMINED_FALL * fabs(damped)};
}

Variance covariance_of_parameter(const Covariance *covariance, const Shooting *shooting, int parameter) {
    const PinnProblem *problem = shooting->problem;
    int run = parameter < problem->shared_count ? 0 : (parameter - problem->shared_count) / problem->per_run_count;
    int column = shooting->runs[run].free + shooting->system.column[shooting->unknown_of[parameter]];
    return covariance_along(covariance, covariance->first_block[run], column, 1, &(double){1});
}
